! Device memory on a side stream, given as addresses and as Fortran arrays. The helpers are those of support.h.
! With the argument "stop", a plan goes out of scope with a failure, and must stop the program.
program device
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc, c_ptr, c_size_t, c_sizeof
  use checks
  use tribatch
  implicit none

  interface
    type(c_ptr) function side_stream_or_skip() bind(c)
      import :: c_ptr
    end function side_stream_or_skip

    type(c_ptr) function upload(values, bytes) bind(c)
      import :: c_ptr, c_size_t
      type(c_ptr), value :: values
      integer(c_size_t), value :: bytes
    end function upload

    subroutine download(values, array, bytes, stream) bind(c)
      import :: c_ptr, c_size_t
      type(c_ptr), value :: values, array, stream
      integer(c_size_t), value :: bytes
    end subroutine download
  end interface

  real(dp), dimension(NX, NY, NZ), target :: l, d, u, exact, x
  real(dp), dimension(:, :, :), pointer :: l_gpu, d_gpu, u_gpu, x_gpu
  type(c_ptr) :: stream, at(4)
  type(tribatch_plan) :: plan
  integer :: stat, failures, status(NX, NZ)
  character(200) :: errmsg

  stream = side_stream_or_skip()
  l = noise(0)
  d = noise(4)
  u = noise(0)
  exact = noise(0)
  ! Two solves undo two products.
  x = times(l, exact, -1, 2) + d*exact + times(u, exact, 1, 2)
  x = times(l, x, -1, 2) + d*x + times(u, x, 1, 2)
  ! The last plane has one singular system.
  l(3, :, NZ) = 0
  d(3, :, NZ) = 0
  u(3, :, NZ) = 0
  at = [upload(c_loc(l), c_sizeof(x)), upload(c_loc(d), c_sizeof(x)), upload(c_loc(u), c_sizeof(x)), &
        upload(c_loc(x), c_sizeof(x))]
  call c_f_pointer(at(1), l_gpu, shape(x))
  call c_f_pointer(at(2), d_gpu, shape(x))
  call c_f_pointer(at(3), u_gpu, shape(x))
  call c_f_pointer(at(4), x_gpu, shape(x))

  if (command_argument_count() > 0) then
    block
      type(tribatch_plan) :: local
      call local%use_device(stream)
      call tribatch_solve(l_gpu, d_gpu, u_gpu, x_gpu, 2, plan=local)
    end block
    stop
  end if

  call plan%use_device(stream)
  call tribatch_solve(grid_at(1), grid_at(2), grid_at(3), grid_at(4), 2, plan=plan)
  ! Another shape makes another plan, which must not lose the first one's failure.
  call tribatch_solve(l_gpu(:, :, :NZ - 1), d_gpu(:, :, :NZ - 1), u_gpu(:, :, :NZ - 1), x_gpu(:, :, :NZ - 1), 2, plan=plan)
  call download(c_loc(x), at(4), c_sizeof(x), stream)
  call expect_near(x(:, :, :NZ - 1) - exact(:, :, :NZ - 1), "the answer")
  call plan%wait(failures)
  call expect(failures == 1, "the count of failures")

  call tribatch_solve(l_gpu, d_gpu, u_gpu, x_gpu, 2, plan=plan, status=status)
  call expect(count(status /= TRIBATCH_SOLVED) == 1 .and. status(3, NZ) /= TRIBATCH_SOLVED, "the statuses")
  call plan%wait(stat=stat)
  call expect(stat == TRIBATCH_SUCCESS, "a failure is reported once")

  call tribatch_solve(l_gpu, d, u_gpu, x_gpu, 2, plan=plan, stat=stat, errmsg=errmsg)
  call expect(stat == TRIBATCH_INVALID_ARGUMENT .and. index(errmsg, "outside device") > 0, "a host array is refused")
  call tribatch_solve(l_gpu, d_gpu, u_gpu, x_gpu, 2, stat=stat, errmsg=errmsg)
  call expect(stat == TRIBATCH_INVALID_ARGUMENT .and. index(errmsg, "in device") > 0, "a device array needs a plan")

  call tribatch_solve(l_gpu, d_gpu, u_gpu, x_gpu, 2, plan=plan)
  call plan%destroy(stat)
  call expect(stat == TRIBATCH_UNSOLVED, "a caller who never waits is told at the end")
  call tribatch_solve(l_gpu, d_gpu, u_gpu, x_gpu, 2, plan=plan, stat=stat)
  call expect(stat == TRIBATCH_SUCCESS, "a plan that was destroyed keeps its device")
  call plan%wait(failures)

  call copies_and_moves()
  call unchecked_solves()
  call plan%destroy()
  plan = tribatch_plan()
  call tribatch_solve(0.0_dp, 1.0_dp, 0.0_dp, exact, 2, plan=plan)

contains

  subroutine copies_and_moves()
    type(tribatch_plan), allocatable :: first(:), second(:)
    type(tribatch_plan) :: copy

    allocate (first(1))
    first(1) = plan
    call tribatch_solve(l_gpu, d_gpu, u_gpu, x_gpu, 2, plan=first(1))
    call plan%wait(failures)
    call expect(failures == 0, "a copy counts its own failures")
    copy = first(1)
    call copy%wait(stat=stat, errmsg=errmsg)
    call expect(stat == TRIBATCH_INVALID_ARGUMENT .and. index(errmsg, "copied") > 0, "a copy of a busy plan says so")
    call copy%wait()
    call move_alloc(first, second)
    call second(1)%wait(failures)
    call expect(failures == 1, "move_alloc keeps the failures")
  end subroutine copies_and_moves

  subroutine unchecked_solves()
    call tribatch_solve(l_gpu, d_gpu, u_gpu, x_gpu, 2, plan=plan, unchecked=.true.)
    call plan%wait()
    call tribatch_solve(l_gpu, d_gpu, u_gpu, x_gpu, 2, plan=plan, unchecked=.true.)
    call plan%wait(failures, stat, errmsg)
    call expect(stat == TRIBATCH_INVALID_ARGUMENT .and. index(errmsg, "unchecked") > 0, "unchecked solves have no count")
  end subroutine unchecked_solves

  type(tribatch_array) function grid_at(k)
    integer, intent(in) :: k
    grid_at = tribatch_array(at(k), TRIBATCH_F64, shape(x))
  end function grid_at
end program device
