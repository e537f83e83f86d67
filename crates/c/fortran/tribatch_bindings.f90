! The functions of tribatch.h, and how their codes reach a Fortran caller.
module tribatch_bindings
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_f_pointer, c_funptr, c_int, c_int64_t, c_intptr_t, &
                                         c_null_ptr, c_ptr, c_size_t
  implicit none
  public

  include "tribatch_constants.inc"

  ! The operands in the order of the fields of tribatch_arguments.
  integer(c_int), parameter :: OPERANDS(12) = [TRIBATCH_LOWER, TRIBATCH_DIAG, TRIBATCH_UPPER, TRIBATCH_RHS, TRIBATCH_X, &
                                               TRIBATCH_LOWER2, TRIBATCH_UPPER2, TRIBATCH_SHIFT, TRIBATCH_WEIGHT, &
                                               TRIBATCH_CONDUCTANCE, TRIBATCH_MASS, TRIBATCH_SOURCE]

  type, bind(c) :: c_step
    real(c_double) :: alpha, beta, alpha_imaginary, beta_imaginary
  end type c_step

  type, bind(c) :: c_arguments
    type(c_ptr) :: addresses(size(OPERANDS))
    type(c_ptr) :: step = c_null_ptr
  end type c_arguments

  type, bind(c) :: tribatch_transport
    type(c_funptr) :: all_to_all
    integer(c_intptr_t) :: context
    integer(c_int) :: rank, size, takes_device_pointers
  end type tribatch_transport

  ! The first failure of a call, if any.
  type :: outcome
    integer :: code = TRIBATCH_SUCCESS
    character(:), allocatable :: message
  contains
    procedure :: ok, check, refuse, report
  end type outcome

  interface
    integer(c_int) function c_problem_create(problem, element_type, rank, shape, strides, axis, options) &
      bind(c, name="tribatch_problem_create")
      import :: c_int, c_int64_t, c_ptr
      type(c_ptr), intent(out) :: problem
      integer(c_int), value :: element_type, rank, axis, options
      integer(c_int64_t), intent(in) :: shape(*), strides(*)
    end function c_problem_create

    integer(c_int) function c_problem_describe(problem, operand, element_type, rank, shape, strides) &
      bind(c, name="tribatch_problem_describe")
      import :: c_int, c_int64_t, c_ptr
      type(c_ptr), value :: problem
      integer(c_int), value :: operand, element_type, rank
      integer(c_int64_t), intent(in) :: shape(*), strides(*)
    end function c_problem_describe

    integer(c_int) function c_problem_destroy(problem) bind(c, name="tribatch_problem_destroy")
      import :: c_int, c_ptr
      type(c_ptr), value :: problem
    end function c_problem_destroy

    integer(c_int) function c_plan_create(plan, problem, memory, stream) bind(c, name="tribatch_plan_create")
      import :: c_int, c_ptr
      type(c_ptr), intent(out) :: plan
      type(c_ptr), value :: problem, stream
      integer(c_int), value :: memory
    end function c_plan_create

    integer(c_int) function c_solve(plan, arguments) bind(c, name="tribatch_solve")
      import :: c_arguments, c_int, c_ptr
      type(c_ptr), value :: plan
      type(c_arguments), intent(in) :: arguments
    end function c_solve

    integer(c_int) function c_statuses(plan, statuses, count) bind(c, name="tribatch_statuses")
      import :: c_int, c_int64_t, c_ptr
      type(c_ptr), value :: plan
      integer(c_int), intent(out) :: statuses(*)
      integer(c_int64_t), value :: count
    end function c_statuses

    integer(c_int) function c_failures(plan, count) bind(c, name="tribatch_failures")
      import :: c_int, c_int64_t, c_ptr
      type(c_ptr), value :: plan
      integer(c_int64_t), intent(inout) :: count
    end function c_failures

    integer(c_int) function c_poll_failures(plan, count) bind(c, name="tribatch_poll_failures")
      import :: c_int, c_ptr
      type(c_ptr), value :: plan, count
    end function c_poll_failures

    integer(c_int) function c_plan_destroy(plan) bind(c, name="tribatch_plan_destroy")
      import :: c_int, c_ptr
      type(c_ptr), value :: plan
    end function c_plan_destroy

    integer(c_int) function c_plan_create_across(plan, problem, memory, stream, transport) &
      bind(c, name="tribatch_plan_create_across")
      import :: c_int, c_ptr, tribatch_transport
      type(c_ptr), intent(out) :: plan
      type(c_ptr), value :: problem, stream
      integer(c_int), value :: memory
      type(tribatch_transport), intent(in) :: transport
    end function c_plan_create_across

    integer(c_int) function c_solve_across(plan, arguments, transport) bind(c, name="tribatch_solve_across")
      import :: c_arguments, c_int, c_ptr, tribatch_transport
      type(c_ptr), value :: plan
      type(c_arguments), intent(in) :: arguments
      type(tribatch_transport), intent(in) :: transport
    end function c_solve_across

    integer(c_int) function c_keep_matrix(plan, keeps) bind(c, name="tribatch_keep_matrix")
      import :: c_int, c_ptr
      type(c_ptr), value :: plan
      integer(c_int), value :: keeps
    end function c_keep_matrix

    integer(c_int) function c_abandon(transport, reason) bind(c, name="tribatch_abandon")
      import :: c_char, c_int, tribatch_transport
      type(tribatch_transport), intent(in) :: transport
      character(kind=c_char), intent(in) :: reason(*)
    end function c_abandon

    ! It is in libtribatch_mpi, which only a program that calls it needs.
    type(tribatch_transport) function tribatch_mpi(comm) bind(c, name="tribatch_mpi_from_fortran")
      import :: c_int, tribatch_transport
      integer(c_int), value :: comm
    end function tribatch_mpi

    type(c_ptr) function c_last_error() bind(c, name="tribatch_last_error")
      import :: c_ptr
    end function c_last_error

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import :: c_ptr, c_size_t
      type(c_ptr), value :: text
    end function c_strlen
  end interface

contains

  pure logical function ok(self)
    class(outcome), intent(in) :: self
    ok = self%code == TRIBATCH_SUCCESS
  end function ok

  ! Takes the code of a C call, and its message.
  subroutine check(self, code)
    class(outcome), intent(inout) :: self
    integer(c_int), intent(in) :: code
    character(kind=c_char), pointer :: letters(:)
    type(c_ptr) :: text

    if (code == TRIBATCH_SUCCESS .or. .not. self%ok()) return
    text = c_last_error()
    call c_f_pointer(text, letters, [c_strlen(text)])
    self%code = code
    self%message = transfer(letters, repeat(" ", size(letters)))
    if (index(self%message, "system ") == 1) self%message = self%message//"; systems count from 0"
    if (index(self%message, "shape [") > 0) self%message = self%message//"; shapes list the last dimension first"
  end subroutine check

  subroutine refuse(self, message)
    class(outcome), intent(inout) :: self
    character(*), intent(in) :: message

    if (.not. self%ok()) return
    self%code = TRIBATCH_INVALID_ARGUMENT
    self%message = message
  end subroutine refuse

  ! As ALLOCATE does: without stat a failure stops the program, and errmsg changes only on failure.
  subroutine report(self, stat, errmsg)
    class(outcome), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(stat)) stat = self%code
    if (self%ok()) return
    if (.not. present(stat)) error stop "tribatch: "//self%message
    if (present(errmsg)) errmsg = self%message
  end subroutine report
end module tribatch_bindings
