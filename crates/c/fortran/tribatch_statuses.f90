! The status argument of a call.
module tribatch_status_arrays
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t
  use tribatch_bindings, only: TRIBATCH_UNCHECKED
  use tribatch_requests, only: request
  implicit none
  private
  public :: check_status, fill

contains

  subroutine check_status(job, extents)
    type(request), intent(inout) :: job
    integer(c_int64_t), intent(in) :: extents(:)
    logical :: fits

    fits = size(extents) == size(job%batch)
    ! gfortran leaves the extent of an empty range negative. An assumed size then fits only a batch with no systems.
    if (fits) fits = all(max(extents, 0_c_int64_t) == job%batch)
    if (.not. fits) call job%outcome%refuse("status must have the shape of x without dim, and not an assumed size")
    if (job%has(TRIBATCH_UNCHECKED)) call job%outcome%refuse("an unchecked solve has no status")
  end subroutine check_status

  subroutine fill(status, codes)
    integer, intent(inout) :: status(..)
    integer(c_int), intent(in) :: codes(:)

    if (size(codes) == 0) return
    select rank (status)
    rank (0); status = codes(1)
    rank (1); status = codes
    rank (2); status = reshape(codes, shape(status))
    rank (3); status = reshape(codes, shape(status))
    rank (4); status = reshape(codes, shape(status))
    rank (5); status = reshape(codes, shape(status))
    rank (6); status = reshape(codes, shape(status))
    rank (7); status = reshape(codes, shape(status))
    end select
  end subroutine fill
end module tribatch_status_arrays
