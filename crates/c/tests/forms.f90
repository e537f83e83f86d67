! Every form, type and kind of array that the module takes.
program forms
  use checks
  use tribatch
  implicit none

  real(dp), dimension(NX, NY, NZ) :: l, d, u, exact, x, b
  integer :: dim

  call random_init(repeatable=.true., image_distinct=.false.)
  l = noise(0)
  d = noise(4)
  u = noise(0)
  exact = noise(0)
  do dim = 1, 3
    b = times(l, exact, -1, dim) + d*exact + times(u, exact, 1, dim)
    call options()
    call types()
    call sections()
    call five_diagonals()
    call steps()
    call blocks()
  end do
  call sharing()
  call ranks()
  call addresses()

contains

  subroutine options()
    x = b
    call tribatch_solve(l, d, u, x, dim)
    call expect_near(x - exact, "in place")
    x = 0
    call tribatch_solve(l, d, u, x, dim, rhs=b, pivoted=.true., periodic=.false.)
    call expect_near(x - exact, "pivoted, out of place")
    x = times(l, exact, -1, dim, .true.) + d*exact + times(u, exact, 1, dim, .true.)
    call tribatch_solve(l, d, u, x, dim, periodic=.true., unchecked=.true.)
    call expect_near(x - exact, "periodic")
    x = eoshift(l*exact, 1, dim=dim) + d*exact + eoshift(u*exact, -1, dim=dim)
    call tribatch_solve(l, d, u, x, dim, transposed=.true.)
    call expect_near(x - exact, "transposed")
  end subroutine options

  subroutine types()
    complex(dp), parameter :: TURN = (0.6_dp, 0.8_dp)
    real(sp) :: s(NX, NY, NZ)
    complex(sp) :: c(NX, NY, NZ)
    complex(dp) :: z(NX, NY, NZ)

    s = real(b, sp)
    call tribatch_solve(real(l, sp), real(d, sp), real(u, sp), s, dim)
    call expect_near(s - exact, "real32", 1.0e-6_dp)
    c = cmplx(b*TURN, kind=sp)
    call tribatch_solve(real(l, sp), real(d, sp), real(u, sp), c, dim)
    call expect_near(abs(c - exact*TURN), "a real32 matrix with a complex x", 1.0e-6_dp)
    c = cmplx(b, kind=sp)
    call tribatch_solve(cmplx(l*TURN, kind=sp), cmplx(d*TURN, kind=sp), cmplx(u*TURN, kind=sp), c, dim)
    call expect_near(abs(c - exact/TURN), "complex32", 1.0e-6_dp)
    z = b*TURN
    call tribatch_solve(l, d, u, z, dim)
    call expect_near(abs(z - exact*TURN), "a real64 matrix with a complex x")
    z = eoshift(l*exact, 1, dim=dim) + d*exact + eoshift(u*exact, -1, dim=dim)
    call tribatch_solve(l*TURN, d*TURN, u*TURN, z, dim, adjoint=.true.)
    call expect_near(abs(z - exact*TURN), "adjoint")
    z = exact + TURN*b
    call tribatch_step(l, d, u, z, TURN, 0, dim)
    call expect_near(abs(z - exact), "a complex alpha")
  end subroutine types

  subroutine sections()
    type :: cell
      integer :: mask = 7
      real(dp) :: value = 0
    end type cell
    real(dp) :: halo(-1:NX + 2, 0:2*NY, 0:NZ + 1), fields(NX, 4, NY, NZ)
    real(dp), allocatable, target :: offset(:, :, :)
    real(dp), pointer :: alias(:, :, :)
    type(cell), target :: cells(NX, NY, NZ)

    halo = 99
    halo(1:NX, 2:2*NY:2, NZ:1:-1) = b
    call tribatch_solve(l, d, u, halo(1:NX, 2:2*NY:2, NZ:1:-1), dim)
    call expect_near(halo(1:NX, 2:2*NY:2, NZ:1:-1) - exact, "a strided, reversed section")
    call expect(count(halo > 98) == size(halo) - size(b), "the halo is kept")

    fields = reshape([l, d, u, b], shape(fields), order=[1, 3, 4, 2])
    call tribatch_solve(fields(:, 1, :, :), fields(:, 2, :, :), fields(:, 3, :, :), fields(:, 4, :, :), dim)
    call expect_near(fields(:, 4, :, :) - exact, "fields of one array")

    allocate (offset(-3:NX - 4, 0:NY - 1, 5:NZ + 4), source=b)
    call tribatch_solve(l, d, u, offset, dim)
    call expect_near(offset - exact, "lower bounds other than 1")
    alias(0:, 2:, -9:) => offset
    call tribatch_solve(l, d, u, alias, dim, rhs=2*b)
    call expect_near(offset - 2*exact, "a pointer")

    cells%value = b
    call tribatch_solve(l, d, u, cells%value, dim)
    call expect_near(cells%value - exact, "a component")
    alias => cells%value
    call tribatch_solve(l, d, u, alias, dim, rhs=2*b)
    call expect_near(cells%value - 2*exact, "a pointer to a component")
    call expect(all(cells%mask == 7), "other components are kept")
  end subroutine sections

  subroutine five_diagonals()
    real(dp), dimension(NX, NY, NZ) :: l2, u2

    l2 = noise(0)
    u2 = noise(0)
    x = b + times(l2, exact, -2, dim) + times(u2, exact, 2, dim)
    call tribatch_solve(l, d, u, x, dim, lower2=l2, upper2=u2)
    call expect_near(x - exact, "five diagonals")
  end subroutine five_diagonals

  ! The source is whatever makes the step end at the exact answer.
  subroutine steps()
    real(dp), dimension(NX, NY, NZ) :: old, mass, both, flux
    real(dp), allocatable :: faces(:, :, :)
    integer :: extents(3)
    type(tribatch_plan) :: plan

    old = noise(0)
    mass = noise(2)
    both = 0.75_dp*exact + 0.25_dp*old
    x = old
    call tribatch_step(l, d, u, x, 0.75_dp, -0.25, dim, mass=mass, plan=plan, &
                       source=mass*(exact - old) + times(l, both, -1, dim) + d*both + times(u, both, 1, dim))
    call expect_near(x - exact, "a step")

    flux = (l + 1)*(both - cshift(both, -1, dim))
    call tribatch_diffuse(l + 1, x, 0.75_dp, -0.25_dp, dim, rhs=old, periodic=.true., plan=plan, &
                          source=exact - old + flux - cshift(flux, 1, dim))
    call expect_near(x - exact, "a periodic step of conductances")

    ! The first face conducts to a wall, and the last is insulated whatever it holds.
    extents = shape(x)
    extents(dim) = extents(dim) + 1
    allocate (faces(extents(1), extents(2), extents(3)), source=99.0_dp)
    faces(:NX, :NY, :NZ) = l + 1
    flux = (l + 1)*(both - eoshift(both, -1, dim=dim))
    call tribatch_diffuse(faces, x, 0.75_dp, -0.25_dp, dim, rhs=old, insulated=[.false., .true.], plan=plan, &
                          source=exact - old + flux - eoshift(flux, 1, dim=dim))
    call expect_near(x - exact, "a step with one insulated end")
    call plan%destroy()
  end subroutine steps

  ! The blocks are not symmetric, so a mix-up of rows and columns shows.
  subroutine blocks()
    real(dp) :: lower(2, 2, NX, NY, NZ), upper(2, 2), diag(2, 2, size(x, dim)), v(2, NX, NY, NZ), y(2, NX, NY, NZ)
    real(dp), dimension(2, NX, NY, NZ) :: before, after
    integer :: i, j, k, at(3)

    call random_number(lower)
    call random_number(diag)
    call random_number(upper)
    call random_number(v)
    diag(1, 1, :) = 8
    diag(2, 2, :) = 9
    before = eoshift(v, -1, dim=dim + 1)
    after = eoshift(v, 1, dim=dim + 1)
    do concurrent(i=1:NX, j=1:NY, k=1:NZ)
      at = [i, j, k]
      y(:, i, j, k) = matmul(lower(:, :, i, j, k), before(:, i, j, k)) + matmul(diag(:, :, at(dim)), v(:, i, j, k)) &
                      + matmul(upper, after(:, i, j, k))
    end do
    call tribatch_solve(lower, diag, upper, y, dim + 1, blocks=.true.)
    call expect_near(maxval(abs(y - v), 1), "blocks")
  end subroutine blocks

  subroutine sharing()
    real(dp) :: rows(NY), shifts(NX, NZ), along_rows(NX, NY, NZ)

    rows = d(1, :, 1)
    shifts = u(:, 1, :)
    along_rows = spread(spread(rows, 1, NX), 3, NZ)
    b = -eoshift(exact, -1, dim=2) + along_rows*exact + times(spread(u(:, :, 1), 3, NZ), exact, 1, 2)
    call tribatch_solve(-1.0_dp, rows, u(:, :, 1:1), x, 2, rhs=b)
    call expect_near(x - exact, "a scalar, a rank of 1 and an extent of 1")
    call tribatch_solve(-1.0_dp, rows, u(:, :, 1:1), x, 2, rhs=b + spread(shifts, 2, NY)*exact, shift=shifts)
    call expect_near(x - exact, "a shift for each system")
    call tribatch_solve(-1.0_dp, rows, u(:, :, 1:1), x, 2, rhs=b + 2*along_rows*exact, shift=2.0_dp, weight=rows)
    call expect_near(x - exact, "a weighted shift")
  end subroutine sharing

  subroutine ranks()
    real(dp), parameter :: LOWER(3) = [99, 1, 2], DIAG(3) = [4, 5, 6], UPPER(3) = [3, 1, 99], RHS(3) = [10, 14, 22]
    real(dp) :: one(3), seven(2, 1, 2, 2, 3, 2, 2), none(3, 0)
    integer :: k, status, stat

    one = RHS
    call tribatch_solve(LOWER, DIAG, UPPER, one, status=status)
    call expect(all(abs(one - [1, 2, 3]) < 1.0e-14_dp) .and. status == TRIBATCH_SOLVED, "rank 1")
    call tribatch_solve(LOWER, DIAG, UPPER, seven, 5, rhs=RHS)
    call expect(all([(all(abs(seven(:, :, :, :, k, :, :) - k) < 1.0e-14_dp), k=1, 3)]), "rank 7")
    call tribatch_solve(LOWER, DIAG, UPPER, none, 1, stat=stat)
    call expect(stat == TRIBATCH_SUCCESS, "no systems")
  end subroutine ranks

  subroutine addresses()
    use, intrinsic :: iso_c_binding, only: c_int32_t, c_int64_t, c_loc
    real(dp), target :: diag(3), line(3), zero
    type(tribatch_array) :: off, spellings(6)
    integer :: k

    zero = 0
    diag = [2, 4, 8]
    off = tribatch_array(c_loc(zero), TRIBATCH_F64)
    spellings = [tribatch_array(c_loc(diag), TRIBATCH_F64, 3_c_int32_t), &
                 tribatch_array(c_loc(diag), TRIBATCH_F64, shape=3), &
                 tribatch_array(c_loc(diag), TRIBATCH_F64, 3_c_int64_t), &
                 tribatch_array(c_loc(diag), TRIBATCH_F64, [3_c_int32_t]), &
                 tribatch_array(c_loc(diag), TRIBATCH_F64, shape(diag, c_int64_t)), &
                 tribatch_array(c_loc(diag), TRIBATCH_F64, 3, strides=[1_c_int64_t])]
    do k = 1, size(spellings)
      line = diag
      call tribatch_solve(off, spellings(k), off, tribatch_array(c_loc(line), TRIBATCH_F64, 3))
      call expect(all(abs(line - 1) < 1.0e-14_dp), "a shape may be a scalar or an array, of either kind")
    end do
  end subroutine addresses
end program forms
