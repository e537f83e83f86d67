// Systems along a short last axis, such as an image's channels, lie interleaved in one contiguous run: a bundle. A
// tile takes whole bundles, which the inner batch axis counts. Without channels, a bundle is one system. Several sides
// are taken as channels too, so that a tile loads their matrix once, and so are the lanes that share a block.
// Mirrors src/cuda/solve/native/partition/channels.rs.
#pragma once
#include "solve/common/range.cuh"

constexpr int CHANNELS = Config::CHANNELS;
constexpr int TEAM = BLOCK > 1 ? CHANNELS : 1;  // The lanes that share a block.
constexpr int EQUATIONS = BLOCK / TEAM;         // Of each lane in a row. They lie `TEAM` apart.

__device__ inline const OuterAxis& channel_axis(const Systems& systems) {
  return systems.outer[CHANNELS * BLOCK > 1 ? systems.outer_axes - 1 : 0];
}

// The index of the status of a system that is counted from the first of some bundle, whose own is `first`.
__device__ inline i64 status_index(const Systems& systems, i64 first, u32 system) {
  return first + system / CHANNELS * systems.status_stride + system % CHANNELS * channel_axis(systems).status_stride;
}

// That of a system whose number counts channels first, and then bundles.
__device__ inline i64 status_of_number(const Systems& systems, i64 number) {
  return status_index(systems, Offsets::of_number(systems, number / CHANNELS).status, number % CHANNELS);
}
