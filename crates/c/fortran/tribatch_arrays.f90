! Where an array lies, whatever its type and rank. Its elements are never read here, so it may be on a device.
module tribatch_arrays
  use, intrinsic :: iso_c_binding, only: c_int, c_int32_t, c_int64_t, c_null_ptr, c_ptr
  implicit none
  private
  public :: tribatch_array, view, MOST_RANKS

  integer, parameter :: MOST_RANKS = 8

  type :: tribatch_array
    type(c_ptr) :: address = c_null_ptr
    integer(c_int) :: element_type = 0
    integer(c_int) :: rank = 0
    integer(c_int64_t) :: shape(MOST_RANKS) = 1
    ! In elements.
    integer(c_int64_t) :: strides(MOST_RANKS) = 0
    ! Why no solve can take it, if none can.
    character(128) :: fault = ""
    ! Private and with no default, so that a call which fits none of the functions below does not compile. It would
    ! otherwise be a structure constructor, which takes a shape for a rank and leaves the strides at 0.
    logical, private :: bars_the_constructor
  end type tribatch_array

  interface tribatch_array
    module procedure scalar_at, line_at_32, line_at_64, array_at_32, array_at_64
  end interface tribatch_array

  interface view
    module procedure as_it_is
  end interface view

contains

  type(tribatch_array) function scalar_at(address, element_type) result(array)
    type(c_ptr), intent(in) :: address
    integer(c_int), intent(in) :: element_type

    array = array_at_64(address, element_type, [integer(c_int64_t) ::])
  end function scalar_at

  type(tribatch_array) function line_at_32(address, element_type, shape, strides) result(array)
    type(c_ptr), intent(in) :: address
    integer(c_int), intent(in) :: element_type
    integer(c_int32_t), intent(in) :: shape
    integer(c_int64_t), intent(in), optional :: strides(:)

    array = array_at_64(address, element_type, [int(shape, c_int64_t)], strides)
  end function line_at_32

  type(tribatch_array) function line_at_64(address, element_type, shape, strides) result(array)
    type(c_ptr), intent(in) :: address
    integer(c_int), intent(in) :: element_type
    integer(c_int64_t), intent(in) :: shape
    integer(c_int64_t), intent(in), optional :: strides(:)

    array = array_at_64(address, element_type, [shape], strides)
  end function line_at_64

  type(tribatch_array) function array_at_32(address, element_type, shape, strides) result(array)
    type(c_ptr), intent(in) :: address
    integer(c_int), intent(in) :: element_type
    integer(c_int32_t), intent(in) :: shape(:)
    integer(c_int64_t), intent(in), optional :: strides(:)

    array = array_at_64(address, element_type, int(shape, c_int64_t), strides)
  end function array_at_32

  ! Without strides it is dense, as in Fortran.
  type(tribatch_array) function array_at_64(address, element_type, shape, strides) result(array)
    type(c_ptr), intent(in) :: address
    integer(c_int), intent(in) :: element_type
    integer(c_int64_t), intent(in) :: shape(:)
    integer(c_int64_t), intent(in), optional :: strides(:)
    integer :: k

    array%address = address
    array%element_type = element_type
    array%rank = int(min(size(shape), MOST_RANKS), c_int)
    if (size(shape) > MOST_RANKS) array%fault = "has a rank above 8"
    array%shape(:array%rank) = shape(:array%rank)
    array%strides(:array%rank) = [(product(array%shape(:k - 1)), k=1, array%rank)]
    if (.not. present(strides)) return
    if (size(strides) == size(shape)) then
      array%strides(:array%rank) = strides(:array%rank)
    else
      array%fault = "needs as many strides as extents"
    end if
  end function array_at_64

  type(tribatch_array) function as_it_is(array)
    type(tribatch_array), intent(in) :: array
    as_it_is = array
  end function as_it_is
end module tribatch_arrays
