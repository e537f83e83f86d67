! Where an array lies, whatever its type and rank. Its elements are never read here, so it may be on a device.
module tribatch_arrays
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_null_ptr, c_ptr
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
    character(64) :: fault = ""
  end type tribatch_array

  interface tribatch_array
    module procedure at_address
  end interface tribatch_array

  interface view
    module procedure as_it_is
  end interface view

contains

  ! An array at an address. Without a shape it is a scalar, and without strides it is dense, as in Fortran.
  type(tribatch_array) function at_address(address, element_type, shape, strides) result(array)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: element_type
    integer, intent(in), optional :: shape(:)
    integer(c_int64_t), intent(in), optional :: strides(:)
    integer :: k

    array%address = address
    array%element_type = element_type
    if (present(shape)) then
      array%rank = min(size(shape), MOST_RANKS)
      if (size(shape) > MOST_RANKS) array%fault = "has a rank above 8"
      array%shape(:array%rank) = shape(:array%rank)
      array%strides(:array%rank) = [(product(array%shape(:k - 1)), k=1, array%rank)]
    end if
    if (.not. present(strides)) return
    if (size(strides) == array%rank) then
      array%strides(:array%rank) = strides
    else
      array%fault = "needs as many strides as extents"
    end if
  end function at_address

  type(tribatch_array) function as_it_is(array)
    type(tribatch_array), intent(in) :: array
    as_it_is = array
  end function as_it_is
end module tribatch_arrays
