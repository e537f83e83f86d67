! Implicit vertical diffusion of heat in an ocean model, whose temperature has a halo and whose levels thicken with depth.
!
! It checks that the heat content grows by just what enters at the surface, and that each column agrees with a
! hand-written Thomas algorithm.
program vertical_diffusion
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use tribatch, only: tribatch_diffuse, tribatch_plan
  implicit none

  integer, parameter :: nx = 24, ny = 16, nz = 50, steps = 48
  real(dp), parameter :: dt = 1800, surface_flux = 5.0e-5_dp, land = -999
  real(dp), allocatable :: temperature(:, :, :), expected(:, :, :), conductance(:, :, :), heating(:)
  real(dp) :: thickness(nz), heat_before, heat_error, worst
  type(tribatch_plan) :: plan
  integer :: i, j, k, step

  allocate (temperature(0:nx + 1, 0:ny + 1, nz), source=land)
  allocate (conductance(nx, ny, nz + 1), heating(nz), source=0.0_dp)
  thickness = [(2*1.08_dp**k, k=1, nz)]
  do concurrent(i=1:nx, j=1:ny, k=1:nz)
    temperature(i, j, k) = 4 + (15 + 0.2_dp*i)*exp(-sum(thickness(:k))/300)
  end do
  ! Face k is the top of level k. Mixing is strong near the surface, and differs from column to column.
  do concurrent(i=1:nx, j=1:ny, k=2:nz)
    conductance(i, j, k) = (1.0e-5_dp + 0.01_dp*j*exp(-0.2_dp*k))/(0.5_dp*(thickness(k - 1) + thickness(k)))
  end do
  heating(1) = dt*surface_flux
  allocate (expected(nx, ny, nz), source=temperature(1:nx, 1:ny, :))
  heat_before = heat_content()

  ! Backward Euler. The first call makes the plan, and any failure stops the program with a message.
  do step = 1, steps
    call tribatch_diffuse(conductance, temperature(1:nx, 1:ny, :), alpha=dt, beta=0, dim=3, mass=thickness, &
                          source=heating, insulated=[.true., .true.], plan=plan)
  end do
  call plan%destroy()

  do j = 1, ny
    do i = 1, nx
      do step = 1, steps
        call thomas(dt*conductance(i, j, :), expected(i, j, :))
      end do
    end do
  end do
  worst = maxval(abs(temperature(1:nx, 1:ny, :) - expected))
  heat_error = abs(heat_content() - heat_before - nx*ny*steps*dt*surface_flux)/heat_before
  print "(a, es9.2, a, es9.2)", "largest difference from Thomas:", worst, "; relative error in the heat content:", heat_error
  if (.not. (worst < 1.0e-10_dp .and. heat_error < 1.0e-13_dp)) error stop "the answer is wrong"
  if (count(temperature < land + 1) /= size(temperature) - nx*ny*nz) error stop "the halo was written"

contains

  real(dp) function heat_content()
    integer :: level
    heat_content = sum([(thickness(level)*sum(temperature(1:nx, 1:ny, level)), level=1, nz)])
  end function heat_content

  subroutine thomas(faces, column)
    real(dp), intent(in) :: faces(:)
    real(dp), intent(inout) :: column(:)
    real(dp) :: pivots(nz)
    integer :: level

    pivots = thickness + faces(:nz) + faces(2:)
    column = thickness*column + heating
    do level = 2, nz
      pivots(level) = pivots(level) - faces(level)**2/pivots(level - 1)
      column(level) = column(level) + faces(level)*column(level - 1)/pivots(level - 1)
    end do
    column(nz) = column(nz)/pivots(nz)
    do level = nz - 1, 1, -1
      column(level) = (column(level) + faces(level + 1)*column(level + 1))/pivots(level)
    end do
  end subroutine thomas
end program vertical_diffusion
