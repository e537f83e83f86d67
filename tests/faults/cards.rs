//! Planning for GPUs that have less than an H100.

use std::{env, fs};

use tribatch::{Device, Error, Gpu, Layout, Problem, Result};

use crate::child::{Child, split};
use crate::fixture::problem;

fn with_mocks(child: &mut Child, largest_cluster: usize) -> &mut Child {
    child.with_mock_driver(13_000, largest_cluster).with_mock_nvrtc("libnvrtc.so", 13, 0)
}

/// The strategy of a plan, with `shape` demanded unless it is `native`.
fn planned(gpu: &Gpu, layout: Layout, shape: &str) -> Result<String> {
    let problem = Problem::<f32>::new(layout).with_strategy(shape.parse().unwrap());
    Ok(gpu.plan(&problem)?.strategy().to_string())
}

#[test]
fn clusters_are_no_larger_than_the_driver_can_schedule() {
    split(
        |child| {
            for largest in [1, 3, 8] {
                with_mocks(child, largest).env("LARGEST", largest.to_string()).passes();
            }
        },
        || {
            let (gpu, largest) = (Gpu::new(0).unwrap(), env::var("LARGEST").unwrap().parse().unwrap());
            for blocks in 1..=9 {
                match planned(&gpu, Layout::strided(25 * blocks, 21), &format!("native/r5-s8-b{blocks}")) {
                    Ok(_) => assert!(blocks <= largest),
                    Err(error) => {
                        assert!(blocks > largest && error.to_string().contains("cluster"), "{error}")
                    }
                }
            }
            let cluster_for = |n: usize| {
                let strategy =
                    gpu.plan(&Problem::<f32>::new(Layout::interleaved(n, 1 << 16))).unwrap().strategy();
                strategy.to_string().split_once("-b").map_or(1, |(_, blocks)| blocks.parse().unwrap())
            };
            let chosen = (1..=16).map(|step| cluster_for(128 * step)).max().unwrap();
            assert!((largest.min(3)..=largest).contains(&chosen), "{chosen}");
        },
    );
}

#[test]
fn the_test_card_caps_the_architecture_the_target_and_the_limits_together() {
    split(
        |child| {
            for (card, target) in [
                ("t4", "sm_75 --ptxas-options=--gpu-name=sm_90"),
                ("a100", "sm_80 --ptxas-options=--gpu-name=sm_90"),
                ("rtx4090", "sm_80 --ptxas-options=--gpu-name=sm_90"),
                ("rtx5090", "sm_90"),
            ] {
                with_mocks(child, 8).env("TRIBATCH_TEST_CARD", card).passes();
                let kernels = child.folder().join("cache/kernels");
                for file in kernels.read_dir().unwrap() {
                    let image = fs::read(file.unwrap().path()).unwrap();
                    assert!(image.ends_with(format!("--gpu-architecture={target}\0").as_bytes()), "{card}");
                }
                fs::remove_dir_all(kernels).unwrap();
            }
        },
        || {
            let (gpu, card) = (Gpu::new(0).unwrap(), env::var("TRIBATCH_TEST_CARD").unwrap());
            gpu.plan(&problem()).unwrap();
            assert_eq!(gpu.name(), format!("Mock 0 as {card}"));
            assert_eq!(planned(&gpu, Layout::strided(50, 21), "native/r5-s8-b2").is_ok(), card == "rtx5090");
            // These take 68, 136 and 212 KB of shared memory.
            let fits = [256, 512, 800]
                .map(|n| planned(&gpu, Layout::interleaved(n, 48), "native/r32-s16-b1").is_ok());
            assert_eq!(fits, [card != "t4", card == "a100", false]);
        },
    );
}

#[test]
fn a_test_card_that_is_unknown_is_refused() {
    split(
        |child| with_mocks(child, 8).env("TRIBATCH_TEST_CARD", "T40").passes(),
        || {
            let error = Gpu::new(0).unwrap_err();
            assert!(matches!(error, Error::InvalidRequest { .. }), "{error}");
            assert!(error.to_string().contains("t4, a100, rtx4090, rtx5090"), "{error}");
        },
    );
}
