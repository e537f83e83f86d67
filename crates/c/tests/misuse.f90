! Statuses, stat and errmsg. With the argument "stop", it leaves out stat, and must be stopped.
program misuse
  use checks
  use tribatch
  implicit none

  real(dp), dimension(NX, NY, NZ) :: off, d, x
  integer :: stat
  character(200) :: errmsg

  off = noise(0)
  d = noise(4)
  x = 7
  if (command_argument_count() > 0) then
    call tribatch_solve(0.0_dp, 0.0_dp, 0.0_dp, x, 1)
    print *, "went on"
    stop
  end if
  call bad_arguments()
  call assumed_size(x)
  call empty_ranges(1)
  call interleaved_sections()
  call unsolved_systems()

contains

  subroutine expect_error(code, words)
    integer(kind(TRIBATCH_SUCCESS)), intent(in) :: code
    character(*), intent(in) :: words

    call expect(stat == code .and. index(errmsg, words) > 0, words//", not: "//trim(errmsg))
    errmsg = ""
  end subroutine expect_error

  subroutine expect_refusal(words)
    character(*), intent(in) :: words

    call expect_error(TRIBATCH_INVALID_ARGUMENT, words)
    call expect_near(x - 7, "nothing is written after: "//words)
  end subroutine expect_refusal

  subroutine bad_arguments()
    integer :: status(NZ, NY)
    type(tribatch_plan) :: plan

    call plan%abandon("no ranks", stat, errmsg)
    call expect_refusal("use_ranks")
    call tribatch_solve(off, d, off, x, stat=stat, errmsg=errmsg)
    call expect_refusal("dim is needed")
    call tribatch_solve(off, d, off, x, 4, stat=stat, errmsg=errmsg)
    call expect_refusal("dim is no dimension")
    call tribatch_solve(off, d, off, x, 1, blocks=.true., stat=stat, errmsg=errmsg)
    call expect_refusal("dim is no dimension")
    call tribatch_solve(off(2:, :, :), d, off, x, 1, stat=stat, errmsg=errmsg)
    call expect_refusal("lower has shape [9, 7, 4]")
    call tribatch_solve(off, d(:, :, 1), off, x, 1, stat=stat, errmsg=errmsg)
    call expect_refusal("diag must be")
    call tribatch_solve(off, d, off, x, 1, shift=d, stat=stat, errmsg=errmsg)
    call expect_refusal("shift must be")
    call tribatch_solve(off, d, off, x, 1, lower2=off, stat=stat, errmsg=errmsg)
    call expect_refusal("both lower2 and upper2")
    call tribatch_solve(off, d, off, x, 1, status=status, stat=stat, errmsg=errmsg)
    call expect_refusal("status must have")
    call tribatch_solve(off, d, off, x, 1, pivoted=.true., unchecked=.true., stat=stat, errmsg=errmsg)
    call expect_refusal("both")
    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, x(2:, :, :), 1, rhs=x(:NX - 1, :, :), stat=stat, errmsg=errmsg)
    call expect_refusal("overlaps")
    call tribatch_step(off, d, off, x, "dt", 0, 1, stat=stat, errmsg=errmsg)
    call expect_refusal("alpha and beta")
    call tribatch_diffuse(d, x, 1, 0, 3, stat=stat, errmsg=errmsg)
    call expect_refusal("conductance has shape")
  end subroutine bad_arguments

  subroutine assumed_size(column)
    real(dp), intent(inout) :: column(*)

    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, column, stat=stat, errmsg=errmsg)
    call expect_refusal("assumed size")
  end subroutine assumed_size

  ! The bounds are variables, since the compiler would tidy constants.
  subroutine empty_ranges(last)
    integer, intent(in) :: last
    real(dp), allocatable :: none(:, :)
    integer :: status(NY, NZ)

    errmsg = "as it was"
    call tribatch_solve(off, d, off, x(:, :, 2:last), 1, rhs=x(:, :, 3:last), stat=stat)
    call expect(stat == TRIBATCH_INVALID_ARGUMENT, "arrays that are not empty do not fit one that is")
    call tribatch_solve(off(:, 4:last, :), d(:, 2:last, :), 0.0_dp, x(:, 3:last, :), 1, status=status(3:last, :), &
                        stat=stat, errmsg=errmsg)
    call expect_error(TRIBATCH_SUCCESS, "as it was")
    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, x(:, :, 4:last), 1, status=status(:, 4:last))
    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, x(:, :, 2:last), 1, status=status(:, 3:last))
    allocate (none(3:last, 4:last))
    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, none, 1)

    ! A compiler may describe this one just as it does an assumed size.
    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, x(:, :, 3:last), 1, stat=stat, errmsg=errmsg)
    if (stat /= TRIBATCH_SUCCESS) call expect_refusal("or its last range is empty")
  end subroutine empty_ranges

  ! These share no element, but only a common period of their strides shows that.
  subroutine interleaved_sections()
    real(dp) :: even(NX, 8, NZ)

    even = 7
    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, even(:, 2:6:2, :), 1, rhs=even(:, 1:5:2, :))
    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, x(:, 2:6:2, :), 1, rhs=x(:, 1:5:2, :), stat=stat, errmsg=errmsg)
    call expect_refusal("overlaps")
    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, x(:, 2:6:2, :), 1, rhs=(x(:, 1:5:2, :)))
  end subroutine interleaved_sections

  subroutine unsolved_systems()
    use, intrinsic :: ieee_arithmetic, only: ieee_is_nan, ieee_positive_inf, ieee_value
    integer :: status(0:NX, NZ), expected(0:NX, NZ)

    off(4, :, 2) = 0
    d(4, 3, 2) = 0
    d(2, 1, 8) = ieee_value(1.0_dp, ieee_positive_inf)
    expected = TRIBATCH_SOLVED
    expected(0, :) = -1
    expected(4, 2) = TRIBATCH_SINGULAR
    expected(2, 8) = TRIBATCH_NON_FINITE
    status = -1
    ! Whoever takes the statuses is not stopped.
    call tribatch_solve(off, d, off, x, 2, status=status(1:, :))
    call expect(all(status == expected), "each system has its status")
    call expect(all(count(ieee_is_nan(x), 2) == merge(0, NY, expected(1:, :) == TRIBATCH_SOLVED)), "an unsolved x is NaN")
    call tribatch_solve(off, d, off, x, 2, rhs=1.0_dp, stat=stat, errmsg=errmsg)
    call expect_error(TRIBATCH_UNSOLVED, "system 8 is singular (2 unsolved")
  end subroutine unsolved_systems
end program misuse
