! The arguments that every call has.
    VALUE_TYPE, ANY_RANK, intent(X_INTENT) :: x
    integer, intent(in), optional :: dim
    VALUE_TYPE, ANY_RANK, intent(in), optional :: rhs
    logical, intent(in), optional :: periodic, pivoted, unchecked
    type(tribatch_plan), intent(inout), optional :: plan
    integer, intent(inout), optional :: status(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(request) :: job
