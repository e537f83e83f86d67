! Copies of plans, and the end of a plan's life.
program plans
  use checks
  use tribatch
  implicit none

  call a_copy_outlives_its_original()
  call a_copy_may_be_copied_back()
  call an_array_of_plans_may_grow()
  call each_thread_gets_its_own_statuses()
  call local_plans_are_freed()

contains

  subroutine halve(plan, rows)
    type(tribatch_plan), intent(inout) :: plan
    integer, intent(in) :: rows
    real(dp) :: x(rows, 64, 1)

    x = 2
    call tribatch_solve(0.0_dp, 2.0_dp, 0.0_dp, x, 1, plan=plan)
    call expect_near(x - 1, "the answer")
  end subroutine halve

  subroutine a_copy_outlives_its_original()
    type(tribatch_plan) :: plan, copy, unused

    call halve(plan, 3)
    copy = plan
    unused = plan
    call unused%destroy()
    call halve(plan, 3)
    call halve(plan, 4)
    call halve(copy, 3)
    call plan%destroy()
    call plan%destroy()
    call halve(copy, 3)
  end subroutine a_copy_outlives_its_original

  subroutine a_copy_may_be_copied_back()
    type(tribatch_plan) :: plan, copy

    call halve(plan, 3)
    copy = plan
    call plan%destroy()
    plan = copy
    call halve(plan, 3)
  end subroutine a_copy_may_be_copied_back

  subroutine an_array_of_plans_may_grow()
    type(tribatch_plan), allocatable :: several(:), more(:)
    integer :: k

    allocate (several(1))
    do k = 1, 4
      call halve(several(1), 3)
      call halve(several(k), 3)
      allocate (more(k + 1))
      more(:k) = several
      deallocate (several)
      call move_alloc(more, several)
    end do
  end subroutine an_array_of_plans_may_grow

  subroutine each_thread_gets_its_own_statuses()
    type(tribatch_plan) :: plan
    real(dp) :: x(16), diag
    integer :: turn, status

    x = 1
    call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, x, plan=plan)
    !$omp parallel do firstprivate(plan) private(x, diag, status) num_threads(2) schedule(static, 1)
    do turn = 1, 20000
      x = 1
      diag = real(mod(turn, 2), dp)
      call tribatch_solve(0.0_dp, diag, 0.0_dp, x, plan=plan, status=status)
      call expect(status == merge(TRIBATCH_SOLVED, TRIBATCH_SINGULAR, diag > 0), "a thread's own status")
    end do
  end subroutine each_thread_gets_its_own_statuses

  subroutine local_plans_are_freed()
    integer :: turn, before

    do turn = 0, 2000
      block
        type(tribatch_plan) :: one, several(2)
        call halve(one, 3)
        call halve(several(2), 3)
      end block
      if (turn == 100) before = resident_pages()
    end do
    call expect(resident_pages() - before < 256, "plans that go out of scope are freed")
  end subroutine local_plans_are_freed

  integer function resident_pages()
    integer :: unit, total

    open (newunit=unit, file="/proc/self/statm", action="read")
    read (unit, *) total, resident_pages
    close (unit)
  end function resident_pages
end program plans
