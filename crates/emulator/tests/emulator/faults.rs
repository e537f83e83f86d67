//! Each kind of faulty kernel is caught.

use crate::harness::{BLOCK, Launch, faults, kernel, passes};

fn is_caught(launch: Launch, body: &str, code: u32, report: &str) {
    faults(&[report, "source.cu:2"], || assert_eq!(launch.run(kernel(body)), Err(code)));
}

#[test]
fn a_read_just_past_an_allocation() {
    is_caught(BLOCK, "words[0] = words[897 + thread];", 700, "at offset 4096 in an allocation of 4096 bytes");
}

#[test]
fn a_write_just_before_an_allocation() {
    is_caught(BLOCK, "words[int(thread) - 1] = 1;", 700, "writes 4 bytes out of bounds, at offset -4");
}

#[test]
fn a_read_just_past_shared_memory() {
    is_caught(BLOCK, "words[thread] = shared[thread + 1];", 700, "at offset 512 in dynamic shared memory");
}

#[test]
fn a_misaligned_vector() {
    is_caught(BLOCK, "*(uint4*)(words + 2) = {};", 716, "misaligned access at offset 8");
}

#[test]
fn a_misaligned_asynchronous_copy() {
    is_caught(BLOCK, "copy_vector_async(shared, words + 1); wait_for_copies();", 716, "misaligned");
}

#[test]
fn a_failed_assertion() {
    is_caught(BLOCK, "assert(thread != 77);", 719, "thread 77 of block 0 traps");
}

#[test]
fn threads_at_different_barriers() {
    is_caught(BLOCK, "if (thread < 64) __syncthreads();\nelse __syncthreads();", 715, "different barriers");
}

#[test]
fn a_shuffle_that_some_lanes_never_reach() {
    is_caught(BLOCK, "if (thread % 2) __shfl_sync(~0u, 1, 0); __syncthreads();", 702, "deadlock");
}

#[test]
fn a_wait_for_a_flag_that_nobody_sets() {
    is_caught(Launch { blocks: 3, ..BLOCK }, "while (!__ldcg(words)) __nanosleep(1);", 702, "deadlock");
}

#[test]
fn a_wait_for_a_block_that_cannot_start() {
    let body = "if (thread) return; atomicAdd(words, 1); while (__ldcg(words) < gridDim.x) {}";
    is_caught(Launch { blocks: 132 * 32 + 1, threads: 1, ..BLOCK }, body, 702, "deadlock");
}

#[test]
fn a_use_of_a_block_that_has_finished() {
    let body =
        "if (blockIdx.x) return; cluster_arrive(), cluster_wait(); words[0] = *in_cluster_block(shared, 1);";
    is_caught(Launch { blocks: 2, cluster: 2, ..BLOCK }, body, 700, "has finished");
}

#[test]
fn an_overlapping_kernel_that_does_not_wait() {
    let body = "words[0] = 1; wait_for_previous_kernel();";
    is_caught(Launch { overlaps: true, ..BLOCK }, body, 700, "before it has waited for the previous kernel");
}

#[test]
fn a_missing_barrier_gives_results_that_differ_from_launch_to_launch() {
    passes(90, "", || {
        let racy = kernel("shared[thread] = 1; words[thread] = shared[thread ^ 32];");
        let [first, second] = [(); 2].map(|()| BLOCK.run(racy).unwrap());
        assert!(first[..128] != [1; 128] && first != second);
    });
}
