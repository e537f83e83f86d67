! Solves across MPI ranks. Every rank draws the same whole grid, and gives a section of it.
program ranks
  use mpi_f08, only: MPI_COMM_WORLD, MPI_Comm_rank, MPI_Comm_size, MPI_Finalize, MPI_Init
  use checks
  use tribatch
  implicit none
  real(dp), dimension(NX, NY, NZ) :: lower, diag, upper, exact, rhs, x
  type(tribatch_plan) :: plan
  integer :: rank, ranks_in_all, a, b, turn, stat, status(NX, NY)
  character(200) :: message
  logical :: is_last

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks_in_all)
  is_last = rank == ranks_in_all - 1
  call random_init(repeatable=.true., image_distinct=.false.)
  lower = noise(-1)
  diag = noise(5)
  upper = noise(-2)
  call plan%use_ranks(tribatch_mpi(MPI_COMM_WORLD%mpi_val), keep_matrix=.true.)

  ! After two turns the first rank hands its rows to the second, and any others keep theirs.
  do turn = 1, 4
    a = rank*NZ/ranks_in_all + 1
    b = (rank + 1)*NZ/ranks_in_all
    if (turn > 2 .and. rank == 0 .and. .not. is_last) b = 0
    if (turn > 2 .and. rank == 1) a = 1
    exact = noise(turn)
    rhs = times(lower, exact, -1, 3) + diag*exact + times(upper, exact, 1, 3)
    x = rhs
    call tribatch_solve(lower(:, :, a:b), diag(:, :, a:b), upper(:, :, a:b), x(:, :, a:b), dim=3, plan=plan)
    call expect_near(x(:, :, a:b) - exact(:, :, a:b), "a split third dimension")
  end do

  x = rhs
  call tribatch_solve(lower(:, :, a:b), diag(:, :, a:b), upper(:, :, a:b), x(:, :, a:b), dim=merge(4, 3, is_last), &
                      plan=plan, stat=stat, errmsg=message)
  call expect(stat == merge(TRIBATCH_INVALID_ARGUMENT, TRIBATCH_RANK_FAILED, is_last), "misuse fails on all ranks")
  call expect(index(message, "dim is no dimension") > 0 .and. all(abs(x - rhs) <= 0), "it is named, and writes nothing")

  call solve_again("the ranks go on after misuse")
  if (is_last) then
    call plan%abandon("the restart file is missing")
  else
    call tribatch_solve(lower(:, :, a:b), diag(:, :, a:b), upper(:, :, a:b), x(:, :, a:b), dim=3, plan=plan, &
                        stat=stat, errmsg=message)
    call expect(stat == TRIBATCH_RANK_FAILED .and. index(message, "restart file") > 0, "the others learn the reason")
  end if
  call solve_again("the ranks go on after one has abandoned a call")
  call plan%destroy()
  call solve_again("a plan that was destroyed keeps its ranks")
  if (is_last) call plan%destroy()
  call solve_again("one rank alone may destroy its plan")

  lower(2, 3, NZ) = 0
  diag(2, 3, NZ) = 0
  call tribatch_solve(lower(:, :, a:b), diag(:, :, a:b), upper(:, :, a:b), x(:, :, a:b), dim=3, plan=plan, status=status)
  call expect(status(2, 3) == TRIBATCH_SINGULAR .and. count(status /= TRIBATCH_SOLVED) == 1, "all ranks get the statuses")

  call plan%destroy()
  call MPI_Finalize()

contains

  subroutine solve_again(what)
    character(*), intent(in) :: what

    x = rhs
    call tribatch_solve(lower(:, :, a:b), diag(:, :, a:b), upper(:, :, a:b), x(:, :, a:b), dim=3, plan=plan)
    call expect_near(x(:, :, a:b) - exact(:, :, a:b), what)
  end subroutine solve_again
end program ranks
