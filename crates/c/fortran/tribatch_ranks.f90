! What the ranks of a plan must settle before a solve. C has no such exchange, so all of them must use this module.
module tribatch_ranks
  use, intrinsic :: iso_c_binding, only: c_associated, c_f_procpointer, c_int, c_intptr_t, c_null_char, c_sizeof
  use tribatch_bindings
  implicit none
  private
  public :: on_any_rank, tell_ranks

  abstract interface
    integer(c_int) function all_to_all(context, send, receive, block) bind(c)
      import :: c_int, c_intptr_t
      integer(c_intptr_t), value :: context
      integer(c_int), intent(in) :: send(*)
      integer(c_int), intent(inout) :: receive(*)
      integer(c_int), value :: block
    end function all_to_all
  end interface

contains

  ! A transport that does not work gives true, so that the next call reports it.
  logical function on_any_rank(transport, holds)
    type(tribatch_transport), intent(in) :: transport
    logical, intent(in) :: holds
    procedure(all_to_all), pointer :: exchange
    integer(c_int) :: sent(transport%size), received(transport%size)

    on_any_rank = .true.
    if (.not. c_associated(transport%all_to_all)) return
    call c_f_procpointer(transport%all_to_all, exchange)
    sent = merge(1_c_int, 0_c_int, holds)
    received = 1
    if (exchange(transport%context, sent, received, int(c_sizeof(0_c_int), c_int)) == 0) on_any_rank = any(received /= 0)
  end function on_any_rank

  ! Tells the other ranks of a failure, in place of the C call that they are making.
  subroutine tell_ranks(transport, reason, result)
    type(tribatch_transport), intent(in) :: transport
    character(*), intent(in) :: reason
    type(outcome), intent(inout) :: result

    call result%check(c_abandon(transport, reason//c_null_char))
  end subroutine tell_ranks
end module tribatch_ranks
