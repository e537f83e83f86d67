//! Correct kernels get the results that CUDA's manual promises. Most check their own, with `assert`.

use crate::harness::{BLOCK, Launch, kernel, passes};

fn holds(launch: Launch, body: &str) {
    passes(90, "", || assert_eq!(launch.run(kernel(&format!("{body} words[0] = 1;"))).unwrap()[0], 1));
}

#[test]
fn warps_shuffle_and_vote() {
    holds(
        BLOCK,
        "unsigned lane = thread % 32, first = thread - lane;
         assert(__shfl_sync(~0u, thread + 0.5, 3) == first + 3.5);
         assert(__shfl_sync(~0u, thread, 9, 8) == thread / 8 * 8 + 1);
         assert(__shfl_up_sync(~0u, thread, 2, 16) == (lane % 16 < 2 ? thread : thread - 2));
         assert(__shfl_down_sync(~0u, thread, 5) == (lane < 27 ? thread + 5 : thread));
         assert(__shfl_xor_sync(~0u, thread, 4) == (thread ^ 4));
         assert(__ballot_sync(~0u, lane % 2) == 0xaaaaaaaa);
         assert(__any_sync(~0u, lane == 7) && !__all_sync(~0u, lane != 7));
         unsigned half = lane < 16 ? 0xffffu : 0xffff0000u;
         assert(__ballot_sync(half, true) == half);",
    );
}

#[test]
fn barriers_count_votes_and_do_not_wait_for_threads_that_have_gone() {
    holds(
        BLOCK,
        "assert(__syncthreads_count(thread % 4 == 0) == 32);
         assert(__syncthreads_or(thread == 99) && !__syncthreads_or(false));
         assert(__syncthreads_and(true) && !__syncthreads_and(thread != 99));
         if (thread >= 40) return;
         assert(__syncthreads_count(true) == 40);",
    );
}

#[test]
fn each_block_has_its_own_shared_memory_and_finds_it_poisoned() {
    holds(
        Launch { blocks: 20, ..BLOCK },
        "__shared__ unsigned fixed[128];
         assert(isnan(__uint_as_float(fixed[thread])) && isnan(__uint_as_float(shared[thread])));
         fixed[thread] = shared[thread] = blockIdx.x * 128 + thread;
         __syncthreads();
         unsigned other = 127 - thread;
         assert(fixed[other] == blockIdx.x * 128 + other && shared[other] == fixed[other]);",
    );
}

#[test]
fn atomics_lose_no_update() {
    let body = "unsigned number = blockIdx.x * blockDim.x + thread;
        atomicAdd(words, 2), atomicOr(words + 1, 1u << number % 20), atomicMax(words + 2, number);
        while (atomicCAS(words + 3, 0, 1)) __nanosleep(10);
        __stcg(words + 4, __ldcg(words + 4) + 1);
        __threadfence();
        assert(atomicExch(words + 3, 0) == 1);";
    passes(90, "", || {
        let words = Launch { blocks: 5, ..BLOCK }.run(kernel(body)).unwrap();
        assert_eq!(words[..5], [1280, 0xf_ffff, 639, 0, 640]);
    });
}

#[test]
fn a_block_may_wait_for_all_that_fit_on_the_device() {
    holds(
        Launch { blocks: 264, threads: 32, ..BLOCK },
        "if (thread == 0) {
           atomicAdd(words + 1, 1);
           while (((volatile unsigned*)words)[1] < gridDim.x) {}
         }
         __syncthreads();",
    );
}

#[test]
fn a_long_run_of_reads_is_no_deadlock() {
    holds(
        BLOCK,
        "for (int i = 0; i < 1000000 && thread == 0; i++) assert(!__ldcg(words + i % 1024)); __syncthreads();",
    );
}

#[test]
fn the_blocks_of_a_cluster_see_each_others_shared_memory() {
    holds(
        Launch { blocks: 12, cluster: 4, ..BLOCK },
        "__shared__ unsigned fixed[128];
         fixed[thread] = shared[thread] = blockIdx.x;
         cluster_arrive(), cluster_wait();
         for (unsigned rank = 0; rank < 4; rank++) {
           assert(*in_cluster_block(shared + thread, rank) == blockIdx.x / 4 * 4 + rank);
           assert(*in_cluster_block(fixed + thread, rank) == blockIdx.x / 4 * 4 + rank);
         }
         cluster_arrive(), cluster_wait();",
    );
}

#[test]
fn an_asynchronous_copy_lands_at_its_wait() {
    holds(
        Launch { threads: 4, ..BLOCK },
        "if (thread) return;
         words[5] = 7, shared[1] = 3;
         copy_vector_async(shared, words + 4);
         assert(shared[1] != 7 && shared[1] != 3);
         wait_for_copies();
         assert(shared[1] == 7);",
    );
}

#[test]
fn numbers_behave_as_on_the_device() {
    holds(
        Launch { threads: 1, ..BLOCK },
        "unsigned zero = words[1];
         float one = zero + 1;
         assert(__popc(zero + 0xf1) == 5 && __ffs(zero) == 0 && __ffs(zero + 8) == 4);
         assert(__clz(zero) == 32 && __clz(zero + 1) == 31 && __brev(zero + 2) == 1u << 30);
         assert(ilogb(one * 0x1p-140f) == -140 && scalbn(one, -149) == 0x1p-149f && ilogb(one * 0x1p900) == 900);
         assert(isinf(reciprocal_estimate(one * 0x1p-130f)) && reciprocal_estimate(one * 0x1p127f) == 0);
         assert(isinf(reciprocal_estimate(one * 0x1p-1030)) && reciprocal_estimate(one * 0x1p1023) == 0);
         double error = fabs(3 * reciprocal_estimate(3.0 * one) - 1);
         assert(error > 0x1p-30 && error < 0x1p-19);
         assert(fmaxf(one, zero / 0.0f) == 1 && round_to_half_bits(one) == 0x3c00);",
    );
}

#[test]
fn kernels_print() {
    passes(90, "thread 5 has 2.5", || {
        BLOCK
            .run(kernel(r#"if (thread == 5) printf("thread %u has %g\n", thread, thread * 0.5f);"#))
            .unwrap();
    });
}
