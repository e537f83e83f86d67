! The body of a module with view(a) for one type. Strides come from the addresses of elements, so no compiler's descriptor is assumed.
  use, intrinsic :: iso_c_binding
  use tribatch_arrays, only: tribatch_array, MOST_RANKS
  use tribatch_bindings, only: TYPE_CODE
  implicit none
  private
  public :: view

  character(*), parameter :: LOOKS_ASSUMED = "is of assumed size (pass a section of it), "// &
                             "or its last range is empty, as in 3:1 (write a:max(b, a - 1) for a:b)"

  interface view
    module procedure view_of
  end interface view

contains

  type(tribatch_array) function view_of(a) result(array)
    VALUE_TYPE, intent(in), target :: a(..)
    integer(c_intptr_t) :: bytes, element_bytes
    integer :: k

    array%element_type = TYPE_CODE
    if (rank(a) > MOST_RANKS) then
      array%fault = "has a rank above 8"
      return
    end if
    array%rank = int(rank(a), c_int)
    array%shape(:rank(a)) = [(size(a, k, kind=c_int64_t), k=1, rank(a))]
    ! gfortran leaves the extent of an empty range negative. Only a last extent of -1 can also mean an assumed size.
    if (array%shape(max(rank(a), 1)) == -1) array%fault = LOOKS_ASSUMED
    array%shape = max(array%shape, 0_c_int64_t)
    if (any(array%shape == 0)) return

    array%address = address_of(a, 0)
    element_bytes = storage_size(a)/8
    do k = 1, rank(a)
      if (array%shape(k) == 1) cycle
      bytes = transfer(address_of(a, k), bytes) - transfer(array%address, bytes)
      if (mod(bytes, element_bytes) /= 0) array%fault = "has a stride that is no whole number of elements"
      array%strides(k) = bytes/element_bytes
    end do
  end function view_of

  ! That of the second element along a dimension, or of the very first if there is no such dimension.
  type(c_ptr) function address_of(a, dim) result(address)
    VALUE_TYPE, intent(in), target :: a(..)
    integer, intent(in) :: dim
    integer :: i(MOST_RANKS), k

    ! The lower bounds should be 1, but gfortran leaves those of an expression at 0.
    i = [(merge(1, 0, k == dim), k=1, MOST_RANKS)]
    address = c_null_ptr
    select rank (a)
    rank (0); address = c_loc(a)
    rank (1); i(:1) = i(:1) + lbound(a); address = c_loc(a(i(1)))
    rank (2); i(:2) = i(:2) + lbound(a); address = c_loc(a(i(1), i(2)))
    rank (3); i(:3) = i(:3) + lbound(a); address = c_loc(a(i(1), i(2), i(3)))
    rank (4); i(:4) = i(:4) + lbound(a); address = c_loc(a(i(1), i(2), i(3), i(4)))
    rank (5); i(:5) = i(:5) + lbound(a); address = c_loc(a(i(1), i(2), i(3), i(4), i(5)))
    rank (6); i(:6) = i(:6) + lbound(a); address = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6)))
    rank (7); i(:7) = i(:7) + lbound(a); address = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
    rank (8); i(:8) = i(:8) + lbound(a); address = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8)))
    end select
  end function address_of

#undef VALUE_TYPE
#undef TYPE_CODE
