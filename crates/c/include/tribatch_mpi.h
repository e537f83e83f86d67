/* libtribatch_mpi: MPI as the transport of solves across ranks. The manual is docs/ranks.md. */
#ifndef TRIBATCH_MPI_H
#define TRIBATCH_MPI_H

#include <mpi.h>
#include <tribatch.h>

#ifdef __cplusplus
extern "C" {
#endif

// The transport of a communicator, for `tribatch_plan_create_across` and `tribatch_solve_across`. It holds nothing that needs
// freeing, and lasts as long as the communicator. Set its `takes_device_pointers` if this MPI does.
//
// If MPI is not running, or the communicator is null or an intercommunicator, every call that is given the result is an error.
tribatch_transport tribatch_mpi(MPI_Comm comm);

// The same for a Fortran handle. The Fortran module has it as `tribatch_mpi`.
tribatch_transport tribatch_mpi_from_fortran(MPI_Fint comm);

#ifdef __cplusplus
}
#endif

#endif
