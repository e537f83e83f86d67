! One call's arrays and options, turned into a C problem.
!
! C is given every shape backwards. Its order of systems, and so of statuses, is then Fortran's.
module tribatch_requests
  use, intrinsic :: iso_c_binding, only: c_double, c_float, c_int, c_int32_t, c_int64_t, c_ptr
  use tribatch_arrays, only: tribatch_array, MOST_RANKS
  use tribatch_bindings
  implicit none
  private
  public :: request, KEY_LENGTH

  integer, parameter :: KEY_LENGTH = 2 + size(OPERANDS)*(2 + 2*MOST_RANKS)
  integer, parameter :: AT_X = findloc(OPERANDS, TRIBATCH_X, 1)

  type :: request
    type(outcome) :: outcome
    integer(c_int) :: options = TRIBATCH_IN_PLACE
    type(c_step) :: step = c_step(0, 0, 0, 0)
    ! As C takes them, in the order of OPERANDS.
    type(tribatch_array) :: arrays(size(OPERANDS))
    logical :: is_given(size(OPERANDS)) = .false.
    ! The axis of the rows, as C counts, and the shape of x without it or a block, as Fortran does.
    integer(c_int) :: axis = 0
    integer(c_int64_t), allocatable :: batch(:)
  contains
    procedure :: start, add, set, set_step, set_ends, has, key, describe
  end type request

contains

  ! Takes x, against which the other arrays are then measured.
  subroutine start(self, x, dim, blocks)
    class(request), intent(inout) :: self
    type(tribatch_array), intent(in) :: x
    integer, intent(in), optional :: dim
    logical, intent(in), optional :: blocks
    integer :: first, along

    call self%set(TRIBATCH_BLOCKS, blocks)
    first = merge(2, 1, self%has(TRIBATCH_BLOCKS))
    along = first
    if (present(dim)) along = dim
    if (x%fault /= "") call self%outcome%refuse("x "//trim(x%fault))
    if (.not. present(dim) .and. x%rank > first) call self%outcome%refuse("dim is needed, since x has several dimensions")
    if (along < first .or. along > x%rank) call self%outcome%refuse("dim is no dimension of x that systems can run along")
    if (.not. self%outcome%ok()) return

    self%axis = int(x%rank - along, c_int)
    self%batch = [x%shape(first:along - 1), x%shape(along + 1:x%rank)]
    self%arrays(AT_X) = backwards(x)
    self%is_given(AT_X) = .true.
  end subroutine start

  subroutine add(self, operand, name, array)
    class(request), intent(inout) :: self
    integer(c_int), intent(in) :: operand
    character(*), intent(in) :: name
    type(tribatch_array), intent(in) :: array
    type(tribatch_array) :: turned
    integer :: inner, full, k

    if (array%fault /= "") call self%outcome%refuse(name//" "//trim(array%fault))
    if (.not. self%outcome%ok()) return
    turned = backwards(array)
    full = self%arrays(AT_X)%rank
    inner = 0
    if (self%has(TRIBATCH_BLOCKS)) inner = merge(1, 2, operand == TRIBATCH_RHS)
    if (inner == 2) full = full + 1

    if (operand == TRIBATCH_SHIFT .and. array%rank > 0) then
      if (array%rank /= full - 1) call self%outcome%refuse("shift must be a scalar, or have the shape of x without dim")
      k = self%axis
      turned%rank = int(full, c_int)
      turned%shape(k + 1:) = [1_c_int64_t, turned%shape(k + 1:MOST_RANKS - 1)]
      turned%strides(k + 1:) = [0_c_int64_t, turned%strides(k + 1:MOST_RANKS - 1)]
    else if (all(array%rank /= [inner, inner + 1, full])) then
      ! C would line up any other rank with the first dimensions of x, which the caller may not mean.
      call self%outcome%refuse(name//" must be one entry, one entry for each row, or of full rank")
    else if (inner == 2) then
      ! C wants a block's row before its column.
      k = array%rank
      turned%shape(k - 1:k) = array%shape(1:2)
      turned%strides(k - 1:k) = array%strides(1:2)
    end if

    k = findloc(OPERANDS, operand, 1)
    self%arrays(k) = turned
    self%is_given(k) = .true.
    if (operand == TRIBATCH_RHS) self%options = iand(self%options, not(TRIBATCH_IN_PLACE))
    if (operand == TRIBATCH_LOWER2 .or. operand == TRIBATCH_UPPER2) call self%set(TRIBATCH_PENTADIAGONAL, .true.)
  end subroutine add

  subroutine set(self, option, is_wanted)
    class(request), intent(inout) :: self
    integer(c_int), intent(in) :: option
    logical, intent(in), optional :: is_wanted

    if (.not. present(is_wanted)) return
    if (is_wanted) self%options = ior(self%options, option)
  end subroutine set

  subroutine set_step(self, alpha, beta)
    class(request), intent(inout) :: self
    class(*), intent(in) :: alpha, beta
    complex(c_double) :: a, b

    call widen(alpha, a)
    call widen(beta, b)
    self%step = c_step(real(a), real(b), aimag(a), aimag(b))
    call self%set(TRIBATCH_STEP, .true.)
  contains
    subroutine widen(number, wide)
      class(*), intent(in) :: number
      complex(c_double), intent(out) :: wide

      wide = 0
      select type (number)
      type is (integer(c_int32_t)); wide = cmplx(number, kind=c_double)
      type is (integer(c_int64_t)); wide = cmplx(number, kind=c_double)
      type is (real(c_float)); wide = cmplx(number, kind=c_double)
      type is (real(c_double)); wide = cmplx(number, kind=c_double)
      type is (complex(c_float)); wide = cmplx(number, kind=c_double)
      type is (complex(c_double)); wide = number
      class default; call self%outcome%refuse("alpha and beta must be numbers of kind int32, int64, real32 or real64")
      end select
    end subroutine widen
  end subroutine set_step

  subroutine set_ends(self, insulated)
    class(request), intent(inout) :: self
    logical, intent(in) :: insulated(2)

    call self%set(TRIBATCH_INSULATED_START, insulated(1))
    call self%set(TRIBATCH_INSULATED_END, insulated(2))
  end subroutine set_ends

  pure logical function has(self, option)
    class(request), intent(in) :: self
    integer(c_int), intent(in) :: option
    has = iand(self%options, option) /= 0
  end function has

  ! All but the addresses and the step. Requests with equal keys can use one plan.
  pure function key(self)
    class(request), intent(in) :: self
    integer(c_int64_t) :: key(KEY_LENGTH)
    integer :: k

    key = [int([self%options, self%axis, self%arrays%element_type, self%arrays%rank], c_int64_t), &
           (self%arrays(k)%shape, self%arrays(k)%strides, k=1, size(OPERANDS))]
  end function key

  ! Makes the problem, which the caller destroys.
  subroutine describe(self, problem)
    class(request), intent(inout) :: self
    type(c_ptr), intent(out) :: problem
    integer :: k

    associate (x => self%arrays(AT_X))
      call self%outcome%check(c_problem_create(problem, x%element_type, x%rank, x%shape, x%strides, self%axis, self%options))
    end associate
    do k = 1, size(OPERANDS)
      if (.not. (self%is_given(k) .and. self%outcome%ok())) cycle
      associate (a => self%arrays(k))
        call self%outcome%check(c_problem_describe(problem, OPERANDS(k), a%element_type, a%rank, a%shape, a%strides))
      end associate
    end do
  end subroutine describe

  pure type(tribatch_array) function backwards(array)
    type(tribatch_array), intent(in) :: array

    backwards = array
    backwards%shape(:array%rank) = array%shape(array%rank:1:-1)
    backwards%strides(:array%rank) = array%strides(array%rank:1:-1)
  end function backwards
end module tribatch_requests
