// MPI libraries differ in their binary interfaces, so this file alone is compiled for one of them.
#include "tribatch_mpi.h"

// A Fortran handle is an integer in every MPI, so the context needs no allocation.
static int all_to_all(ptrdiff_t context, const void* send, void* receive, int block) {
  return MPI_Alltoall(send, block, MPI_BYTE, receive, block, MPI_BYTE, MPI_Comm_f2c((MPI_Fint)context));
}

static int is_running(void) {
  int has_started = 0, has_ended = 0;
  return !MPI_Initialized(&has_started) && has_started && !MPI_Finalized(&has_ended) && !has_ended;
}

tribatch_transport tribatch_mpi(MPI_Comm comm) {
  tribatch_transport transport = {0};
  int is_inter = 0;
  if (is_running() && comm != MPI_COMM_NULL && !MPI_Comm_test_inter(comm, &is_inter) && !is_inter &&
      !MPI_Comm_rank(comm, &transport.rank) && !MPI_Comm_size(comm, &transport.size)) {
    transport.all_to_all = all_to_all;
    transport.context = MPI_Comm_c2f(comm);
  }
  return transport;
}

tribatch_transport tribatch_mpi_from_fortran(MPI_Fint comm) {
  return tribatch_mpi(is_running() ? MPI_Comm_f2c(comm) : MPI_COMM_NULL);
}
