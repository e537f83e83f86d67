! The Fortran module of tribatch. The manual is docs/c.md. Compile this file alone: it includes the others.

#include "tribatch_bindings.f90"
#include "tribatch_arrays.f90"
#include "tribatch_requests.f90"
#include "tribatch_ranks.f90"
#include "tribatch_statuses.f90"
#include "tribatch_plans.f90"

! One module for each type of array.
module tribatch_views_s
#define VALUE_TYPE real(c_float)
#define TYPE_CODE TRIBATCH_F32
#include "tribatch_views.inc"
end module tribatch_views_s

module tribatch_views_d
#define VALUE_TYPE real(c_double)
#define TYPE_CODE TRIBATCH_F64
#include "tribatch_views.inc"
end module tribatch_views_d

module tribatch_views_c
#define VALUE_TYPE complex(c_float_complex)
#define TYPE_CODE TRIBATCH_C32
#include "tribatch_views.inc"
end module tribatch_views_c

module tribatch_views_z
#define VALUE_TYPE complex(c_double_complex)
#define TYPE_CODE TRIBATCH_C64
#include "tribatch_views.inc"
end module tribatch_views_z

! One module for each pair of a matrix and an x.
#define ANY_RANK dimension(..), target
#define X_INTENT inout

module tribatch_calls_s
#define MATRIX_TYPE real(c_float)
#define VALUE_TYPE real(c_float)
#include "tribatch_calls.inc"
end module tribatch_calls_s

module tribatch_calls_d
#define MATRIX_TYPE real(c_double)
#define VALUE_TYPE real(c_double)
#include "tribatch_calls.inc"
end module tribatch_calls_d

module tribatch_calls_c
#define MATRIX_TYPE complex(c_float_complex)
#define VALUE_TYPE complex(c_float_complex)
#include "tribatch_calls.inc"
end module tribatch_calls_c

module tribatch_calls_z
#define MATRIX_TYPE complex(c_double_complex)
#define VALUE_TYPE complex(c_double_complex)
#include "tribatch_calls.inc"
end module tribatch_calls_z

module tribatch_calls_sc
#define MATRIX_TYPE real(c_float)
#define VALUE_TYPE complex(c_float_complex)
#include "tribatch_calls.inc"
end module tribatch_calls_sc

module tribatch_calls_dz
#define MATRIX_TYPE real(c_double)
#define VALUE_TYPE complex(c_double_complex)
#include "tribatch_calls.inc"
end module tribatch_calls_dz

! A tribatch_array is a scalar, and the x that it points to is written while it is not.
#undef ANY_RANK
#define ANY_RANK target
#undef X_INTENT
#define X_INTENT in

module tribatch_calls_pointer
#define MATRIX_TYPE type(tribatch_array)
#define VALUE_TYPE type(tribatch_array)
#include "tribatch_calls.inc"
end module tribatch_calls_pointer

module tribatch
  use tribatch_bindings, only: TRIBATCH_SUCCESS, TRIBATCH_UNSOLVED, TRIBATCH_INVALID_ARGUMENT, &
                               TRIBATCH_INVALID_HANDLE, TRIBATCH_OUT_OF_MEMORY, TRIBATCH_NO_DEVICE, &
                               TRIBATCH_CUDA_FAILED, TRIBATCH_INTERNAL_ERROR, TRIBATCH_RANK_FAILED, &
                               TRIBATCH_SOLVED, TRIBATCH_SINGULAR, TRIBATCH_NON_FINITE, &
                               TRIBATCH_F32, TRIBATCH_F64, TRIBATCH_C32, TRIBATCH_C64, &
                               tribatch_transport, tribatch_mpi
  use tribatch_arrays, only: tribatch_array
  use tribatch_plans, only: tribatch_plan
  use tribatch_calls_s
  use tribatch_calls_d
  use tribatch_calls_c
  use tribatch_calls_z
  use tribatch_calls_sc
  use tribatch_calls_dz
  use tribatch_calls_pointer
  implicit none
  public
end module tribatch
