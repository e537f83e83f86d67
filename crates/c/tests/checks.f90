! What the Fortran tests share. Each test chooses an answer, multiplies by the matrix, and expects the answer back.
module checks
  use, intrinsic :: iso_fortran_env, only: dp => real64, sp => real32
  implicit none
  private
  public :: dp, sp, NX, NY, NZ, expect, expect_near, noise, times

  integer, parameter :: NX = 5, NY = 7, NZ = 9

contains

  recursive subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop "failed: "//what
  end subroutine expect

  subroutine expect_near(errors, what, tolerance)
    real(dp), intent(in) :: errors(:, :, :)
    character(*), intent(in) :: what
    real(dp), intent(in), optional :: tolerance
    real(dp) :: most

    most = 1.0e-14_dp
    if (present(tolerance)) most = tolerance
    call expect(all(abs(errors) < most), what)
  end subroutine expect_near

  ! A grid of values within a half of the centre.
  function noise(centre)
    integer, intent(in) :: centre
    real(dp) :: noise(NX, NY, NZ)

    call random_number(noise)
    noise = noise + (centre - 0.5_dp)
  end function noise

  ! One diagonal's share of A x.
  function times(diagonal, x, offset, dim, periodic)
    real(dp), intent(in) :: diagonal(:, :, :), x(:, :, :)
    integer, intent(in) :: offset, dim
    logical, intent(in), optional :: periodic
    real(dp) :: times(size(x, 1), size(x, 2), size(x, 3))

    times = diagonal*eoshift(x, offset, dim=dim)
    if (present(periodic)) times = diagonal*cshift(x, offset, dim)
  end function times
end module checks
