! This must not compile. A structure constructor would take it, and make an array whose strides are 0.
program constructor
  use, intrinsic :: iso_c_binding, only: c_null_ptr
  use tribatch
  implicit none
  type(tribatch_array) :: array

  array = tribatch_array(c_null_ptr, TRIBATCH_F64, rank=1, shape=6)
end program constructor
