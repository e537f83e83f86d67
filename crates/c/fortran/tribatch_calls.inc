! The body of a module with the generic calls, for one type of matrix and one of x.
  use, intrinsic :: iso_c_binding
  use tribatch_arrays, only: tribatch_array, view
  use tribatch_bindings, step_option => TRIBATCH_STEP  ! the name is needed below
  use tribatch_plans, only: tribatch_plan, run
  use tribatch_requests, only: request
  use tribatch_views_s, only: view
  use tribatch_views_d, only: view
  use tribatch_views_c, only: view
  use tribatch_views_z, only: view
  implicit none
  private
  public :: tribatch_solve, tribatch_step, tribatch_diffuse

  interface tribatch_solve
    module procedure solve
  end interface tribatch_solve

  interface tribatch_step
    module procedure step
  end interface tribatch_step

  interface tribatch_diffuse
    module procedure diffuse
  end interface tribatch_diffuse

contains

  ! Solves A x = rhs. Without rhs, x holds the right-hand side.
  subroutine solve(lower, diag, upper, x, dim, rhs, lower2, upper2, shift, weight, blocks, periodic, transposed, adjoint, &
                   pivoted, unchecked, plan, status, stat, errmsg)
    MATRIX_TYPE, ANY_RANK, intent(in) :: lower, diag, upper
    MATRIX_TYPE, ANY_RANK, intent(in), optional :: lower2, upper2, shift, weight
    logical, intent(in), optional :: blocks, transposed, adjoint
#include "tribatch_common.inc"

    call job%start(view(x), dim, blocks)
    call add_matrix(job, view(lower), view(diag), view(upper))
    if (present(lower2)) call job%add(TRIBATCH_LOWER2, "lower2", view(lower2))
    if (present(upper2)) call job%add(TRIBATCH_UPPER2, "upper2", view(upper2))
    if (present(shift)) call job%add(TRIBATCH_SHIFT, "shift", view(shift))
    if (present(weight)) call job%add(TRIBATCH_WEIGHT, "weight", view(weight))
    if (present(lower2) .neqv. present(upper2)) call job%outcome%refuse("five diagonals need both lower2 and upper2")
    if (present(weight) .and. .not. present(shift)) call job%outcome%refuse("weight multiplies shift, which is absent")
    call job%set(TRIBATCH_TRANSPOSED, transposed)
    call job%set(TRIBATCH_CONJUGATE_TRANSPOSED, adjoint)
    call add_rest(job, periodic, pivoted, unchecked, rhs)
    call run(job, plan, status, stat, errmsg)
  end subroutine solve

  ! Solves (mass + alpha A) x = (mass + beta A) u + source, where u is rhs or else x.
  subroutine step(lower, diag, upper, x, alpha, beta, dim, rhs, mass, source, periodic, pivoted, unchecked, &
                  plan, status, stat, errmsg)
    MATRIX_TYPE, ANY_RANK, intent(in) :: lower, diag, upper
    class(*), intent(in) :: alpha, beta
    MATRIX_TYPE, ANY_RANK, intent(in), optional :: mass
    VALUE_TYPE, ANY_RANK, intent(in), optional :: source
#include "tribatch_common.inc"

    call job%start(view(x), dim)
    call add_matrix(job, view(lower), view(diag), view(upper))
    call job%set_step(alpha, beta)
    call add_rest(job, periodic, pivoted, unchecked, rhs, mass, source)
    call run(job, plan, status, stat, errmsg)
  end subroutine step

  ! The same step, with A made from the conductances of the faces between the rows.
  subroutine diffuse(conductance, x, alpha, beta, dim, rhs, mass, source, insulated, periodic, pivoted, unchecked, &
                     plan, status, stat, errmsg)
    MATRIX_TYPE, ANY_RANK, intent(in) :: conductance
    class(*), intent(in) :: alpha, beta
    MATRIX_TYPE, ANY_RANK, intent(in), optional :: mass
    VALUE_TYPE, ANY_RANK, intent(in), optional :: source
    logical, intent(in), optional :: insulated(2)
#include "tribatch_common.inc"

    call job%start(view(x), dim)
    call job%add(TRIBATCH_CONDUCTANCE, "conductance", view(conductance))
    if (present(insulated)) call job%set_ends(insulated)
    call job%set_step(alpha, beta)
    call add_rest(job, periodic, pivoted, unchecked, rhs, mass, source)
    call run(job, plan, status, stat, errmsg)
  end subroutine diffuse

  subroutine add_matrix(job, lower, diag, upper)
    type(request), intent(inout) :: job
    type(tribatch_array), intent(in) :: lower, diag, upper

    call job%add(TRIBATCH_LOWER, "lower", lower)
    call job%add(TRIBATCH_DIAG, "diag", diag)
    call job%add(TRIBATCH_UPPER, "upper", upper)
  end subroutine add_matrix

  subroutine add_rest(job, periodic, pivoted, unchecked, rhs, mass, source)
    type(request), intent(inout) :: job
    logical, intent(in), optional :: periodic, pivoted, unchecked
    VALUE_TYPE, ANY_RANK, intent(in), optional :: rhs, source
    MATRIX_TYPE, ANY_RANK, intent(in), optional :: mass

    if (present(rhs)) call job%add(TRIBATCH_RHS, "rhs", view(rhs))
    if (present(mass)) call job%add(TRIBATCH_MASS, "mass", view(mass))
    if (present(source)) call job%add(TRIBATCH_SOURCE, "source", view(source))
    call job%set(TRIBATCH_PERIODIC, periodic)
    call job%set(TRIBATCH_PIVOTED, pivoted)
    call job%set(TRIBATCH_UNCHECKED, unchecked)
  end subroutine add_rest

#undef MATRIX_TYPE
#undef VALUE_TYPE
