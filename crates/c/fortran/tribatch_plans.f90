! Keeping a C plan between calls, and running a request on it.
module tribatch_plans
  use, intrinsic :: iso_c_binding, only: c_associated, c_int, c_int64_t, c_intptr_t, c_loc, c_null_ptr, c_ptr
  use tribatch_bindings
  use tribatch_ranks, only: on_any_rank, tell_ranks
  use tribatch_requests, only: request, KEY_LENGTH
  use tribatch_status_arrays, only: check_status, fill
  implicit none
  private
  public :: tribatch_plan, run

  ! It is made by the first call that is given it, and made again whenever shapes, strides or options change.
  type :: tribatch_plan
    private
    type(c_ptr) :: handle = c_null_ptr
    ! Where the plan lay when it was last used. Anywhere else it is a copy, and the handle is not its own.
    integer(c_intptr_t) :: home = 0
    integer(c_int) :: memory = TRIBATCH_HOST
    type(c_ptr) :: stream = c_null_ptr
    integer(c_int64_t) :: key(KEY_LENGTH) = 0
    logical :: is_checked = .false., keeps_matrix = .false.
    ! Allocated if the rows are split over ranks.
    type(tribatch_transport), allocatable :: ranks
    ! Unsolved systems that the caller has not been told of, from C plans that are gone too.
    integer(c_int64_t) :: failures = 0
    ! Whether solves may still be running, and whether any queued since the last wait were unchecked.
    logical :: is_busy = .false., has_uncounted = .false.
  contains
    procedure :: use_device, use_ranks, abandon, wait, destroy
    final :: finalize
  end type tribatch_plan

contains

  ! From now on the plan takes device memory, and queues its solves on the stream, or else on the default one.
  subroutine use_device(self, stream, stat, errmsg)
    class(tribatch_plan), intent(inout) :: self
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: result

    call release(self, result)
    self%memory = TRIBATCH_DEVICE
    self%stream = c_null_ptr
    if (present(stream)) self%stream = stream
    call result%report(stat, errmsg)
  end subroutine use_device

  ! From now on each call gives this rank's rows, and every rank must make it. With keep_matrix, the matrix must
  ! stay the same until this is called again.
  subroutine use_ranks(self, transport, keep_matrix, stat, errmsg)
    class(tribatch_plan), intent(inout) :: self
    type(tribatch_transport), intent(in) :: transport
    logical, intent(in), optional :: keep_matrix
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: result

    call release(self, result)
    self%ranks = transport
    self%keeps_matrix = .false.
    if (present(keep_matrix)) self%keeps_matrix = keep_matrix
    call result%report(stat, errmsg)
  end subroutine use_ranks

  ! Takes the place of the call that the other ranks are making, which fails with the reason.
  subroutine abandon(self, reason, stat, errmsg)
    class(tribatch_plan), intent(inout) :: self
    character(*), intent(in) :: reason
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: result

    if (.not. allocated(self%ranks)) then
      call result%refuse("abandon needs a plan that has been given use_ranks")
    else if (on_any_rank(self%ranks, .true.)) then
      ! That has sent the others to plan again.
      call release(self, result)
      call tell_ranks(self%ranks, trim(reason), result)
    end if
    call result%report(stat, errmsg)
  end subroutine abandon

  ! Waits for the queued solves. It fails if any left a system unsolved that no earlier call has reported.
  subroutine wait(self, failures, stat, errmsg)
    class(tribatch_plan), intent(inout) :: self
    integer, intent(out), optional :: failures, stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: result

    call claim(self, result)
    call collect(self, result)
    if (present(failures)) then
      failures = int(min(self%failures, int(huge(0), c_int64_t)))
      if (self%has_uncounted) call result%refuse("an unchecked solve has no count of failures")
    end if
    call take_failures(self, result)
    if (present(failures) .and. .not. present(stat) .and. result%code == TRIBATCH_UNSOLVED) return
    call result%report(stat, errmsg)
  end subroutine wait

  ! As wait, and then frees the C plan. What use_device and use_ranks have set stays.
  subroutine destroy(self, stat, errmsg)
    class(tribatch_plan), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: result

    call release(self, result)
    call take_failures(self, result)
    call result%report(stat, errmsg)
  end subroutine destroy

  ! There is no stat to take a failure, so one stops the program.
  impure elemental subroutine finalize(self)
    type(tribatch_plan), intent(inout) :: self
    call destroy(self)
  end subroutine finalize

  ! Comes before any use of the handle. A copy keeps the settings, and leaves the rest to its original. It cannot know
  ! whether that still exists to report the queued solves, so if there were any it fails, once.
  subroutine claim(plan, result)
    type(tribatch_plan), intent(inout), target :: plan
    type(outcome), intent(inout) :: result
    integer(c_intptr_t) :: here
    logical :: is_copy

    here = transfer(c_loc(plan), here)
    is_copy = plan%home /= here
    ! A copy may come to lie where its original did, after that has freed the handle.
    if (.not. is_copy .and. c_associated(plan%handle)) &
      is_copy = c_poll_failures(plan%handle, c_null_ptr) == TRIBATCH_INVALID_HANDLE
    if (.not. is_copy) return
    if (plan%is_busy .or. plan%failures > 0) &
      call result%refuse("the plan was copied before its solves were waited for, so their failures may be lost")
    plan%home = here
    plan%handle = c_null_ptr
    plan%key = 0
    plan%failures = 0
    plan%is_busy = .false.
    plan%has_uncounted = .false.
  end subroutine claim

  subroutine run(job, plan, status, stat, errmsg)
    type(request), intent(inout), target :: job
    type(tribatch_plan), intent(inout), optional :: plan
    integer, intent(inout), optional :: status(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(tribatch_plan) :: own

    if (present(status) .and. job%outcome%ok()) call check_status(job, shape(status, c_int64_t))
    if (present(plan)) then
      call solve(plan, job, status)
    else
      call solve(own, job, status)
      call release(own, job%outcome)
    end if
    ! A caller who takes the statuses has been told.
    if (present(status) .and. .not. present(stat) .and. job%outcome%code == TRIBATCH_UNSOLVED) return
    call job%outcome%report(stat, errmsg)
  end subroutine run

  subroutine solve(plan, job, status)
    type(tribatch_plan), intent(inout) :: plan
    type(request), intent(inout), target :: job
    integer, intent(inout), optional :: status(..)
    type(c_arguments) :: arguments
    integer(c_int), allocatable :: codes(:)
    logical :: is_stale

    call claim(plan, job%outcome)
    is_stale = job%outcome%ok() .and. any(plan%key /= job%key())
    ! Ranks plan together, and that is also when one that has failed tells the others.
    if (allocated(plan%ranks)) is_stale = on_any_rank(plan%ranks, is_stale .or. .not. job%outcome%ok())
    if (is_stale) call make(plan, job)
    if (.not. job%outcome%ok()) return
    arguments%addresses = job%arrays%address
    if (job%has(TRIBATCH_STEP)) arguments%step = c_loc(job%step)
    if (allocated(plan%ranks)) then
      call job%outcome%check(c_solve_across(plan%handle, arguments, plan%ranks))
    else
      call job%outcome%check(c_solve(plan%handle, arguments))
    end if
    if (queues(plan) .and. job%outcome%ok()) then
      plan%is_busy = .true.
      if (.not. plan%is_checked) plan%has_uncounted = .true.
    end if
    if (.not. (present(status) .and. has_run(job%outcome))) return

    allocate (codes(product(job%batch)))
    call job%outcome%check(c_statuses(plan%handle, codes, size(codes, kind=c_int64_t)))
    if (.not. has_run(job%outcome)) return
    call fill(status, codes)
    if (.not. queues(plan)) return
    ! The device has counted these too.
    call collect(plan, job%outcome)
    plan%failures = plan%failures - count(codes /= TRIBATCH_SOLVED, kind=c_int64_t)
  end subroutine solve

  ! Whether a solve returns before its statuses are known.
  pure logical function queues(plan)
    type(tribatch_plan), intent(in) :: plan
    queues = plan%memory == TRIBATCH_DEVICE .and. .not. allocated(plan%ranks)
  end function queues

  pure logical function has_run(result)
    type(outcome), intent(in) :: result
    has_run = result%ok() .or. result%code == TRIBATCH_UNSOLVED
  end function has_run

  subroutine make(plan, job)
    type(tribatch_plan), intent(inout) :: plan
    type(request), intent(inout) :: job
    type(c_ptr) :: problem

    call release(plan, job%outcome)
    problem = c_null_ptr
    if (job%outcome%ok()) call job%describe(problem)
    if (.not. allocated(plan%ranks)) then
      if (job%outcome%ok()) call job%outcome%check(c_plan_create(plan%handle, problem, plan%memory, plan%stream))
    else if (job%outcome%ok()) then
      call job%outcome%check(c_plan_create_across(plan%handle, problem, plan%memory, plan%stream, plan%ranks))
      if (job%outcome%ok() .and. plan%keeps_matrix) call job%outcome%check(c_keep_matrix(plan%handle, 1_c_int))
    else
      call tell_ranks(plan%ranks, (job%outcome%message), job%outcome)
    end if
    if (job%outcome%ok()) plan%key = job%key()
    plan%is_checked = .not. job%has(TRIBATCH_UNCHECKED)
    call job%outcome%check(c_problem_destroy(problem))
  end subroutine make

  ! Waits, and adds the C plan's count to this one's. A solve that is not queued has reported its own.
  subroutine collect(plan, result)
    type(tribatch_plan), intent(inout) :: plan
    type(outcome), intent(inout) :: result
    integer(c_int64_t) :: unsolved
    integer(c_int) :: code

    if (.not. c_associated(plan%handle) .or. .not. queues(plan)) return
    unsolved = 0
    code = c_failures(plan%handle, unsolved)
    ! An unchecked plan waits too, and then refuses to count.
    if (code /= merge(TRIBATCH_UNSOLVED, TRIBATCH_INVALID_ARGUMENT, plan%is_checked)) call result%check(code)
    plan%is_busy = .false.
    plan%failures = plan%failures + unsolved
  end subroutine collect

  subroutine take_failures(plan, result)
    type(tribatch_plan), intent(inout) :: plan
    type(outcome), intent(inout) :: result
    character(80) :: message

    if (plan%failures > 0 .and. result%ok()) then
      write (message, "(a, i0, a)") "systems were left unsolved, with NaN in x (", plan%failures, " in all)"
      result%code = TRIBATCH_UNSOLVED
      result%message = trim(message)
    end if
    plan%failures = 0
    plan%has_uncounted = .false.
  end subroutine take_failures

  subroutine release(plan, result)
    type(tribatch_plan), intent(inout) :: plan
    type(outcome), intent(inout) :: result

    call claim(plan, result)
    call collect(plan, result)
    call result%check(c_plan_destroy(plan%handle))
    plan%handle = c_null_ptr
    plan%key = 0
  end subroutine release
end module tribatch_plans
