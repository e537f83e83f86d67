! What the ranks of a plan must settle before a solve.
module tribatch_ranks
  use, intrinsic :: iso_c_binding, only: c_associated, c_f_procpointer, c_int, c_intptr_t, c_null_char, c_sizeof
  use tribatch_bindings
  implicit none
  private
  public :: on_any_rank, abandon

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
    sent = merge(1, 0, holds)
    received = 1
    if (exchange(transport%context, sent, received, int(c_sizeof(0_c_int), c_int)) == 0) on_any_rank = any(received /= 0)
  end function on_any_rank

  ! Tells the other ranks of a failure, in place of the call that they are making.
  subroutine abandon(transport, failure)
    type(tribatch_transport), intent(in) :: transport
    type(outcome), intent(inout) :: failure

    call failure%check(c_abandon(transport, failure%message//c_null_char))
  end subroutine abandon
end module tribatch_ranks
