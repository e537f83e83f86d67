//! Continuous signals, decimation and complex numbers, against the model over seeded splits into frames.

use rayon::prelude::*;
use tribatch::ElementType::*;
use tribatch::{Device, Reorder};

use crate::chain::{Chain, INTERLEAVED, Mean, PADDED, PLANAR};

crate::on_every_device! {
    sanitize_frames_of_any_lengths_give_one_long_convolution,
    sanitize_every_kind_of_mean_matches_the_model,
    sanitize_complex_samples_and_taps_match_the_model,
    any_taps_and_decimation_match_the_model,
    any_arrangement_of_any_channels_matches_the_model,
    every_complex_type_matches_the_model,
    frames_that_stand_alone_are_decimated_and_mixed_from_their_start,
    large_frames_match_the_model,
}

/// Each signal is a few of the longest frames long.
fn assert_all_match<D: Device>(device: &D, chains: impl IntoIterator<Item = Chain>) {
    let chains: Vec<Chain> = chains.into_iter().collect();
    chains.into_par_iter().for_each(|chain| chain.assert_matches_the_model(device, 3 * chain.n + 17));
}

fn sanitize_frames_of_any_lengths_give_one_long_convolution<D: Device>(device: &D) {
    // The second has frames that are shorter than its history, and the third has frames with no output.
    assert_all_match(device, [Chain::new(1200, 4, 33, 1), Chain::new(9, 3, 30, 4), Chain::new(2, 19, 3, 5)]);
}

fn sanitize_every_kind_of_mean_matches_the_model<D: Device>(device: &D) {
    let means = [Mean::Frame, Mean::Given, Mean::Running(500.0), Mean::Running(f64::INFINITY)];
    assert_all_match(device, means.map(|mean| Chain { mean, ..Chain::new(700, 5, 6, 2) }));
    let running = Chain { mean: Mean::Running(90.0), ..Chain::new(100, 3, 0, 1) };
    assert_all_match(device, [running, Chain { continuous: false, taps: 4, ..running }]);
}

fn sanitize_complex_samples_and_taps_match_the_model<D: Device>(device: &D) {
    let complex = Chain { to: C32, complex_taps: true, ..Chain::new(600, 11, 33, 4) };
    let pairs = Chain { pairs: true, mean: Mean::Running(1e3), channels: 2, ..complex };
    assert_all_match(device, [complex, pairs.demodulating(), Chain { from: C32, decimation: 1, ..complex }]);
}

fn any_taps_and_decimation_match_the_model<D: Device>(device: &D) {
    let most = (Reorder::MAX_TAPS, Reorder::MAX_DECIMATION);
    let cases = [
        (0, 1),
        (0, 3),
        (1, 2),
        (2, 7),
        (16, 8),
        (129, 1),
        (130, 3),
        (50, 64),
        (900, 100),
        (most.0, 1),
        most,
    ];
    assert_all_match(
        device,
        cases.map(|(taps, decimation)| Chain::new(1500.max(2 * decimation), 2, taps, decimation)),
    );
}

fn any_arrangement_of_any_channels_matches_the_model<D: Device>(device: &D) {
    let arrangements =
        [[PLANAR, PLANAR], [INTERLEAVED, PLANAR], [INTERLEAVED, PADDED], [PADDED, INTERLEAVED]];
    let shapes = [(4001, 1), (1000, 7), (300, 70), (3, 600)];
    let chain = |arrangements, (n, channels)| Chain {
        arrangements,
        mean: Mean::Given,
        ..Chain::new(n, channels, 8, 3)
    };
    assert_all_match(device, arrangements.iter().flat_map(|&sides| shapes.map(|shape| chain(sides, shape))));
}

fn every_complex_type_matches_the_model<D: Device>(device: &D) {
    let plain = Chain { to: C32, ..Chain::new(500, 3, 5, 2) };
    let chains = [
        plain,
        Chain { from: C32, mean: Mean::Frame, ..plain },
        Chain { from: C32, to: C64, taps: 0, decimation: 1, mean: Mean::Given, ..plain },
        Chain { from: C64, complex_taps: true, arrangements: [INTERLEAVED, PLANAR], ..plain },
        Chain { from: C64, to: C64, mean: Mean::Frame, taps: 300, ..plain.demodulating() },
        Chain { from: F64, to: C64, decimation: 1, complex_taps: true, ..plain },
        Chain { from: F16, taps: 0, decimation: 1, ..plain.demodulating() },
        Chain { from: U8, pairs: true, mean: Mean::Given, arrangements: [PADDED, PLANAR], ..plain },
        Chain { from: I8, pairs: true, taps: 0, decimation: 1, ..plain },
        Chain { from: I32, pairs: true, mean: Mean::Frame, arrangements: [INTERLEAVED; 2], ..plain },
    ];
    assert_all_match(device, chains);
}

fn frames_that_stand_alone_are_decimated_and_mixed_from_their_start<D: Device>(device: &D) {
    let alone = |taps, decimation| Chain {
        continuous: false,
        mean: Mean::Frame,
        ..Chain::new(1001, 9, taps, decimation)
    };
    assert_all_match(
        device,
        [alone(0, 2), alone(7, 3), alone(33, 4).demodulating(), alone(6, 1).demodulating()],
    );
}

/// These are the sizes at which a GPU takes longer strips.
fn large_frames_match_the_model<D: Device>(device: &D) {
    let chains = [
        Chain { to: C32, complex_taps: true, ..Chain::new(4096, 400, 33, 4) },
        Chain::new(51_000, 32, 129, 1),
        Chain { mean: Mean::Given, ..Chain::new(410_000, 4, 33, 1) },
    ];
    chains.into_par_iter().for_each(|chain| chain.assert_matches_the_model(device, chain.n + 5));
}
