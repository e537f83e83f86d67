! Keeping a C plan between calls, and running a request on it.
module tribatch_plans
  use, intrinsic :: iso_c_binding, only: c_associated, c_int, c_int64_t, c_loc, c_null_ptr, c_ptr
  use tribatch_bindings
  use tribatch_ranks, only: on_any_rank, abandon
  use tribatch_requests, only: request, KEY_LENGTH
  implicit none
  private
  public :: tribatch_plan, run

  ! It is made by the first call that is given it, and made again whenever shapes, strides or options change.
  type :: tribatch_plan
    private
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int) :: memory = TRIBATCH_HOST
    type(c_ptr) :: stream = c_null_ptr
    integer(c_int64_t) :: key(KEY_LENGTH) = 0
    logical :: is_checked = .false., keeps_matrix = .false.
    ! Allocated if the rows are split over ranks.
    type(tribatch_transport), allocatable :: ranks
    ! Unsolved systems that the caller has not been told of, from C plans that are gone too.
    integer(c_int64_t) :: failures = 0
  contains
    procedure :: use_device, use_ranks, wait, destroy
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

  ! Waits for the queued solves. It fails if any left a system unsolved that no earlier call has reported,
  ! and on an unchecked plan, which cannot tell.
  subroutine wait(self, failures, stat, errmsg)
    class(tribatch_plan), intent(inout) :: self
    integer, intent(out), optional :: failures, stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: result

    call collect(self, result)
    if (present(failures)) failures = int(min(self%failures, int(huge(0), c_int64_t)))
    call take_failures(self, result)
    if (present(failures) .and. .not. present(stat) .and. result%code == TRIBATCH_UNSOLVED) return
    call result%report(stat, errmsg)
  end subroutine wait

  ! As wait, and then frees the plan, which is left as a new one.
  subroutine destroy(self, stat, errmsg)
    class(tribatch_plan), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: result

    call release(self, result)
    call take_failures(self, result)
    self%memory = TRIBATCH_HOST
    self%stream = c_null_ptr
    if (allocated(self%ranks)) deallocate (self%ranks)
    call result%report(stat, errmsg)
  end subroutine destroy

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

  subroutine check_status(job, extents)
    type(request), intent(inout) :: job
    integer(c_int64_t), intent(in) :: extents(:)
    logical :: fits

    fits = size(extents) == size(job%batch)
    if (fits) fits = all(extents == job%batch)
    if (.not. fits) call job%outcome%refuse("status must have the shape of x without dim")
    if (job%has(TRIBATCH_UNCHECKED)) call job%outcome%refuse("an unchecked solve has no status")
  end subroutine check_status

  subroutine solve(plan, job, status)
    type(tribatch_plan), intent(inout) :: plan
    type(request), intent(inout), target :: job
    integer, intent(inout), optional :: status(..)
    type(c_arguments) :: arguments
    integer(c_int), allocatable :: codes(:)
    logical :: is_stale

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
    if (.not. (present(status) .and. has_run(job%outcome))) return

    allocate (codes(product(job%batch)))
    call job%outcome%check(c_statuses(plan%handle, codes, size(codes, kind=c_int64_t)))
    if (.not. has_run(job%outcome)) return
    call fill(status, codes)
    ! The device will count these too.
    if (queues(plan)) plan%failures = plan%failures - count(codes /= TRIBATCH_SOLVED, kind=c_int64_t)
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
      if (job%outcome%ok() .and. plan%keeps_matrix) call job%outcome%check(c_keep_matrix(plan%handle, 1))
    else
      call abandon(plan%ranks, job%outcome)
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
    if (code /= TRIBATCH_UNSOLVED) call result%check(code)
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
  end subroutine take_failures

  subroutine release(plan, result)
    type(tribatch_plan), intent(inout) :: plan
    type(outcome), intent(inout) :: result

    if (plan%is_checked) call collect(plan, result)
    call result%check(c_plan_destroy(plan%handle))
    plan%handle = c_null_ptr
    plan%key = 0
  end subroutine release

  subroutine fill(status, codes)
    integer, intent(inout) :: status(..)
    integer(c_int), intent(in) :: codes(:)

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
end module tribatch_plans
