//! One suite of checks, run on every backend and strategy through the public API.
//!
//! `checks` says what must hold, `matrices` makes the input, `harness` runs it and `oracle` judges the answers.

#[cfg(feature = "cuda")]
mod accuracy_table;
mod checks;
mod harness;
#[cfg(feature = "cuda")]
mod host;
mod matrices;
mod oracle;

/// Makes tests of a check: one, or one for each value of its further arguments so that they run side by side.
macro_rules! test {
    ([$($attribute:meta)?] $name:ident = $file:ident::$check:ident($($argument:expr),*)) => {
        #[test]
        $(#[$attribute])?
        fn $name() {
            crate::checks::$file::$check(&target(), $($argument),*);
        }
    };
    ($on:tt $file:ident::$check:ident) => {
        test!($on $check = $file::$check());
    };
    ($on:tt $file:ident::$check:ident { $($name:ident $arguments:tt)* }) => {
        mod $check {
            use super::*;
            $(test!($on $name = $file::$check $arguments);)*
        }
    };
    ($on:tt $file:ident::$check:ident reals) => {
        test!($on $file::$check { f32(F32) f64(F64) });
    };
    ($on:tt $file:ident::$check:ident scalars) => {
        test!($on $file::$check { f32(F32) f64(F64) c32(C32) c64(C64) });
    };
    ($on:tt $file:ident::$check:ident layouts) => {
        test!($on $file::$check { strided(Strided) interleaved(Interleaved) });
    };
    ($on:tt $file:ident::$check:ident batches) => {
        test!($on $file::$check {
            f32_strided(F32, Strided) f32_interleaved(F32, Interleaved)
            f64_strided(F64, Strided) f64_interleaved(F64, Interleaved)
        });
    };
    ($on:tt $file:ident::$check:ident widths) => {
        test!($on $file::$check { five(1) threes(3) });
    };
    ($on:tt $file:ident::$check:ident seeds) => {
        test!($on $file::$check { seed_0(0) seed_1(1) seed_2(2) seed_3(3) seed_4(4) seed_5(5) });
    };
}

macro_rules! tests {
    ($on:tt $($file:ident::$check:ident $(for $each:tt)?;)*) => {
        $(test!($on $file::$check $($each)?);)*
    };
}

/// The checks of every strategy, on the `target()` of the module that calls this.
macro_rules! suite {
    ($on:tt) => {
        use tribatch::ElementType::{C32, C64, F32, F64};

        use crate::checks::composed::{COMPACT, DIFFUSION, FULL_STEP, OCEAN, RANGES, SIDES};
        use crate::harness::Arrangement::{Interleaved, Strided};

        tests! { $on
            sizes::every_n_to_130_is_solved for batches;
            sizes::every_n_to_130_is_solved_with_padding for reals;
            sizes::sizes_beside_powers_of_two_are_solved for batches;
            sizes::a_ladder_of_sizes_is_solved for batches;
            sizes::awkward_batch_sizes_are_solved for batches;
            sizes::poisson_problems_need_no_repair for reals;

            options::each_accuracy_solves_or_is_refused for batches;
            options::unaligned_buffers_are_solved for batches;
            options::short_off_diagonals_are_solved for reals;
            options::a_plan_names_the_strategy_that_was_asked_for;

            reported::unused_corners_do_not_leak;
            reported::batching_keeps_pivoting;
            reported::a_scaled_row_does_not_hide_the_error for reals;
            reported::tiny_systems_are_solved;
            reported::empty_batches_succeed;
            reported::odd_sizes_are_solved;
            reported::more_systems_than_a_grid_axis_holds_are_solved;
            reported::scratch_does_not_go_stale;
            reported::each_axis_is_solved_in_both_orders;
            reported::periodic_corners_are_not_swapped;
            reported::a_transposed_solve_uses_the_same_arrays;
            reported::a_real_matrix_takes_a_complex_rhs;
            reported::a_narrow_answer_is_rounded_once;

            statuses::each_system_gets_its_own_status for batches;
            statuses::a_non_finite_entry_is_found_wherever_it_lies for reals;
            statuses::an_answer_that_overflows_is_not_finite for reals;
            statuses::failures_add_up_until_reset;
            statuses::neighbours_never_change_an_answer for batches;
            statuses::a_plan_repeats_its_bits for batches;
            statuses::a_whole_batch_can_be_repaired for reals;

            misuse::wrong_lengths_are_refused;
            misuse::wrong_types_and_strides_are_refused;
            misuse::calls_that_contradict_the_plan_are_refused;
            misuse::a_plan_refuses_another_size;
            misuse::impossible_problems_are_refused;

            forms::every_axis_of_a_grid_with_halos_is_solved for reals;
            forms::negative_strides_are_solved;
            forms::each_operand_may_have_its_own_layout;
            forms::diagonals_may_be_shared for reals;
            forms::periodic_systems_are_solved_or_refused for scalars;
            forms::complex_systems_are_solved for { c32(C32) c64(C64) };
            forms::real_matrices_take_complex_right_hand_sides for { c32(C32) c64(C64) };
            forms::transposes_are_solved for { f32(F32) c64(C64) };
            forms::storage_may_differ_from_arithmetic;
            forms::an_answer_that_overflows_its_storage_is_not_finite;
            combinations::forms_work_together for seeds;
            combinations::forms_work_together_in_large_problems for seeds;
            sizes::large_problems_are_solved for batches;

            capacity::sanitize_any_batch_up_to_the_capacity_is_solved for {
                f32_interleaved(F32, Interleaved) f64_strided(F64, Strided)
            };

            factored::factors_serve_many_steps_or_are_refused;

            diffusion::long_diffusion_is_accurate for {
                interleaved_4096(4096, Interleaved) strided_16384(16_384, Strided)
                interleaved_16384(16_384, Interleaved) strided_65536(65_536, Strided)
            };
            diffusion::diffusion_of_a_million_rows_is_accurate;
            diffusion::noise_in_the_sums_does_not_bend_a_small_answer;
            diffusion::diffusion_in_complex_arithmetic_is_accurate;
            diffusion::periodic_diffusion_is_accurate for layouts;
            diffusion::a_small_mass_that_is_stored_exactly_counts for layouts;
            diffusion::a_wall_elsewhere_does_not_erase_a_small_mass;
            diffusion::each_part_is_solved_as_it_would_be_alone for {
                short(61, Interleaved) medium(1000, Strided) long(20_000, Strided)
            };

            floating::only_a_consistent_source_is_solved for batches;
            floating::floating_systems_of_a_million_rows_get_their_verdict;
            floating::the_singular_mode_of_a_poisson_solver_is_solved for { c32(C32, F32) c64(C64, F64) };
            floating::floating_systems_of_any_signs_are_pinned for reals;
            floating::an_insulated_step_that_lost_its_mass_is_singular;
            floating::an_enclosed_part_makes_a_system_singular for reals;
            floating::pivoted_keeps_lapacks_meaning;

            masks::a_fill_value_hides_no_error for batches;
            masks::a_large_independent_part_hides_no_error for reals;
            masks::land_gets_its_status_and_is_no_repair for batches;
            masks::ordinary_ends_and_masks_need_no_repair for { f32(F32) f64(F64) c32(C32) };

            scales::rows_of_very_different_scale_are_not_singular for layouts;
            scales::an_answer_that_overflows_never_comes_back_as_zero for layouts;
            scales::unknowns_do_not_vanish_where_products_underflow for layouts;

            random::answers_agree_with_dense_lu for scalars;
            hard::the_twenty_hard_types_are_solved for batches;
            hard::long_hard_types_are_solved for { f32_strided(F32, Strided) f64_interleaved(F64, Interleaved) };
            hard::lapacks_twelve_types_are_solved_or_singular for reals;
            hard::badly_scaled_systems_are_solved for batches;
            hard::long_systems_without_dominance_are_solved for reals;

            shifts::sanitize_shifted_systems_get_every_verdict for layouts;
            composed::sanitize_composed_rows for {
                diffusion(DIFFUSION, Interleaved) full_step(FULL_STEP, Strided) compact(COMPACT, Interleaved)
                ranges(RANGES, Strided) sides(SIDES, Strided) ocean(OCEAN, Interleaved)
            };

            sanitize::sanitize_plain_batches for { f32_strided(F32, Strided) f64_interleaved(F64, Interleaved) };
            sanitize::sanitize_large_problems for { f32_strided(F32, Strided) f32_interleaved(F32, Interleaved) };
            sanitize::sanitize_other_forms;

            bands::wide_systems_are_solved_or_refused;
        }
    };
}

/// The checks of what only the native strategy does, such as keeping factors. They follow `suite!`.
macro_rules! native_suite {
    ($on:tt) => {
        tests! { $on
            statuses::a_repair_is_the_same_alone_and_in_a_crowd;
            factored::pivoting_is_not_repeated for batches;
            factored::a_shared_matrix_is_factored_once for { f32(F32) c64(C64) };
            factored::factors_keep_the_scaled_retry for reals;
            factored::a_right_hand_side_that_defeats_the_factors_is_pivoted_afresh;
            factored::other_matrices_never_change_a_factored_answer;
            hard::pivoting_holds_wherever_a_system_is_cut for reals;
            sanitize::sanitize_long_systems_that_need_pivoting;
            sanitize::sanitize_factored_solves;
            capacity::large_and_long_problems_take_a_part for layouts;
            capacity::pivoting_and_factors_take_a_part;
            capacity::a_capacity_works_with_every_form for seeds;
            capacity::bare_buffers_may_be_short_where_that_is_plain;
            channels::sanitize_channels;
            channels::any_count_of_channels_is_solved for reals;
            channels::channels_take_every_form;
            shared::sanitize_a_shared_matrix_gets_every_verdict;
            shifts::shifts_are_solved_at_every_length for { f32_interleaved(F32, Interleaved) f64_strided(F64, Strided) };
            shifts::shared_diagonals_take_a_shift_for_each_system_or_plane_or_for_all for { first(0) middle(1) last(2) };
            shifts::a_shift_works_with_every_form for seeds;
            shifts::a_shift_alone_decides_whether_a_system_is_singular;
            shifts::a_shift_that_is_missing_or_unplanned_is_refused;
            apply::sanitize_products_stay_inside_their_arrays;
            apply::products_are_right_at_every_size for { f32_strided(F32, Strided) f64_interleaved(F64, Interleaved) };
            apply::a_product_works_with_every_form for seeds;
            apply::a_product_with_no_meaning_is_refused;
            composed::sanitize_products_of_composed_rows;
            composed::composed_rows_are_solved_at_every_length for {
                diffusion(DIFFUSION, F32) full_step(FULL_STEP, F64) compact(COMPACT, F32)
                ranges(RANGES, F32) sides(SIDES, F64) ocean(OCEAN, F64)
            };
            composed::large_grids_are_solved_along_each_axis for {
                diffusion(DIFFUSION, false) shared_diffusion(DIFFUSION, true) shared_step(FULL_STEP, true)
                compact(COMPACT, true) ranges(RANGES, false) sides(SIDES, false)
            };
            composed::compositions_work_with_every_form for seeds;
            steps::an_insulated_step_conserves_its_total for layouts;
            steps::conductances_float_only_if_nothing_leaks;
            steps::a_range_floats_as_a_whole_system_would for { short(100, Strided) long(5000, Interleaved) };
            steps::sanitize_a_range_out_of_bounds_is_never_followed;
            steps::compositions_with_no_meaning_are_refused;
            steps::calls_that_contradict_a_step_are_refused;
            ragged::sanitize_short_ragged_systems for { plain(RANGES, false) ocean(OCEAN, true) };
            ragged::ragged_systems_have_any_length for { plain(F32, RANGES) step(F64, FULL_STEP) };
            ragged::offsets_out_of_bounds_are_refused;
            error_bounds::sanitize_error_bounds;
            error_bounds::error_bounds_work_with_every_form for seeds;
            error_bounds::bounds_cover_the_errors_of_hard_matrices for layouts;
            error_bounds::bounds_cover_errors_that_come_from_a_few_rows;
            error_bounds::a_system_with_no_answer_has_no_finite_bound;
            bands::sanitize_five_diagonals;
            bands::sanitize_blocks;
            bands::every_short_length_is_solved for {
                five(1, F32, false) five_periodic(1, F64, true) twos(2, F32, false) threes_periodic(3, C32, true)
                eights(8, F64, false)
            };
            bands::long_systems_are_solved for {
                five_strided(1, F32, false) five_interleaved(1, F64, true) fours(4, F64, false) sevens(7, F32, true)
            };
            bands::large_grids_are_solved for { five(1, F32) twos(2, F64) fours(4, F32) fives(5, F32) sixes(6, F32) };
            bands::five_diagonals_work_with_every_form for seeds;
            bands::blocks_work_with_every_form for seeds;
            bands::random_bands_agree_with_dense_lu for { five(1, F32) five_complex(1, C64) twos(2, F32) sixes(6, F64) };
            bands::neighbours_never_change_a_wide_answer for widths;
            bands::five_diagonals_are_factored_where_they_need_pivoting for { open(false) periodic(true) };
            bands_traps::a_tiny_block_is_not_singular;
            bands_traps::wide_unknowns_do_not_vanish_where_products_underflow for widths;
            bands_traps::scaled_wide_rows_hide_no_error for widths;
            bands_traps::a_huge_part_hides_no_wide_error for widths;
            bands_traps::wide_floating_systems_are_pinned for { five(1, F32) five_f64(1, F64) threes(3, F32) };
            bands_traps::whittaker_smoothing_needs_no_repair;
            bands_traps::a_non_finite_wide_entry_is_found_wherever_it_lies for widths;
            bands_misuse::band_storage_is_only_a_layout;
            bands_misuse::five_diagonals_take_sides_ragged_batches_and_owned_factors;
            bands_misuse::wide_problems_with_no_meaning_are_refused;
        }
    };
}

mod cpu {
    fn target() -> crate::harness::Target<tribatch::Cpu> {
        crate::harness::Target::cpu()
    }

    suite!([]);
    native_suite!([]);
    test!([] large::a_large_batch_is_solved { strided(1000, 300, Strided) interleaved(250, 1200, Interleaved) });
}

/// The checks of solves across ranks, and others that apply to them, on the `target()` of the module that calls this.
macro_rules! ranks_suite {
    ($on:tt) => {
        use tribatch::ElementType::{C32, C64, F32, F64};

        use crate::harness::Arrangement::{Interleaved, Strided};

        tests! { $on
            ranks::seeded_splits_give_the_answer_of_one_rank for seeds;
            ranks::coupling_crosses_a_whole_rank;
            ranks::each_ranks_part_may_be_singular;
            ranks::all_ranks_learn_what_one_sees;
            ranks::a_fault_in_any_row_is_caught for reals;
            ranks::a_huge_part_hides_no_error_at_a_seam;
            ranks::a_faint_coupling_counts_where_rows_sum_to_zero;
            ranks::ordinary_diffusion_needs_no_repair for reals;
            ranks::narrow_types_cross_ranks;
            ranks::a_large_repair_goes_in_windows;
            ranks::sanitize_ranks;
            ranks_calls::a_rank_sends_few_words_whatever_n_is;
            ranks_calls::the_check_covers_the_seams;
            ranks_calls::a_kept_matrix_that_changes_is_repaired;
            ranks_calls::a_huge_part_does_not_hide_that_a_kept_matrix_changed;
            ranks_calls::sanitize_one_thread_drives_every_rank;
            ranks_calls::phases_make_a_solve_only_in_their_order;
            ranks_calls::a_bad_problem_on_one_rank_fails_on_all;
            ranks_calls::a_bad_call_on_one_rank_fails_on_all;

            reported::unused_corners_do_not_leak;
            reported::tiny_systems_are_solved;
            reported::empty_batches_succeed;
            reported::periodic_corners_are_not_swapped;
            reported::a_scaled_row_does_not_hide_the_error for reals;
            statuses::a_non_finite_entry_is_found_wherever_it_lies for reals;
            statuses::an_answer_that_overflows_is_not_finite for reals;
            forms::every_axis_of_a_grid_with_halos_is_solved for reals;
            forms::negative_strides_are_solved;
            forms::complex_systems_are_solved for { c32(C32) c64(C64) };
            diffusion::long_diffusion_is_accurate for { interleaved(4096, Interleaved) strided(65_536, Strided) };
            diffusion::noise_in_the_sums_does_not_bend_a_small_answer;
            diffusion::periodic_diffusion_is_accurate for layouts;
            diffusion::a_small_mass_that_is_stored_exactly_counts for layouts;
            diffusion::each_part_is_solved_as_it_would_be_alone for { short(61, Interleaved) medium(1000, Strided) };
            floating::only_a_consistent_source_is_solved for { f32_interleaved(F32, Interleaved) f64_strided(F64, Strided) };
            floating::the_singular_mode_of_a_poisson_solver_is_solved for { c32(C32, F32) c64(C64, F64) };
            floating::floating_systems_of_any_signs_are_pinned for reals;
            floating::an_insulated_step_that_lost_its_mass_is_singular;
            floating::an_enclosed_part_makes_a_system_singular for reals;
            masks::a_fill_value_hides_no_error for { f32_interleaved(F32, Interleaved) f64_strided(F64, Strided) };
            masks::a_large_independent_part_hides_no_error for reals;
            masks::land_gets_its_status_and_is_no_repair for { f32_interleaved(F32, Interleaved) };
            masks::ordinary_ends_and_masks_need_no_repair for { f32(F32) c32(C32) };
            scales::rows_of_very_different_scale_are_not_singular for layouts;
            scales::an_answer_that_overflows_never_comes_back_as_zero for layouts;
            scales::unknowns_do_not_vanish_where_products_underflow for layouts;
            hard::the_twenty_hard_types_are_solved for { f32_interleaved(F32, Interleaved) f64_strided(F64, Strided) };
            hard::lapacks_twelve_types_are_solved_or_singular for reals;
            hard::badly_scaled_systems_are_solved for { f32_interleaved(F32, Interleaved) f64_strided(F64, Strided) };
            hard::long_systems_without_dominance_are_solved for reals;
        }
    };
}

mod cpu_ranks {
    fn target() -> crate::harness::Target<tribatch::Cpu> {
        crate::harness::Target::cpu().across_ranks(crate::harness::Split::Seeded(1))
    }

    ranks_suite!([]);
}

#[cfg(feature = "cuda")]
mod gpu_ranks {
    fn target() -> crate::harness::Target<tribatch::Gpu> {
        crate::harness::Target::gpu(tribatch::Strategy::NATIVE).across_ranks(crate::harness::Split::Seeded(2))
    }

    ranks_suite!([ignore = "needs a GPU"]);
    tests! { [ignore = "needs a GPU"]
        ranks::sanitize_partitions_of_ranks;
        ranks::large_problems_cross_ranks for { strided(0) interleaved(1) shared(2) channels(3) };
        ranks_calls::sanitize_one_thread_drives_partitions;
        ranks_calls::messages_may_stay_on_the_device;
    }
}

macro_rules! gpu_suites {
    ($($name:ident: $strategy:ident { $($more:item)* })*) => {$(
        #[cfg(feature = "cuda")]
        mod $name {
            fn target() -> crate::harness::Target<tribatch::Gpu> {
                crate::harness::Target::gpu(tribatch::Strategy::$strategy)
            }

            suite!([ignore = "needs a GPU"]);
            $($more)*
        }
    )*};
}

gpu_suites! {
    native: NATIVE {
        native_suite!([ignore = "needs a GPU"]);
        tests! { [ignore = "needs a GPU"]
            shapes::a_fault_in_any_row_of_a_partition_is_caught for { f32_interleaved(F32, Interleaved) f64_strided(F64, Strided) };
            shapes::pieces_take_every_form_or_are_refused for { separate(0) overlapped(1) cluster(2) };
            shapes::clusters_of_every_size_solve_or_are_refused for { f32_interleaved(F32, Interleaved) f64_strided(F64, Strided) };
            shapes::partitions_are_coupled_over_several_levels;
            shapes::sanitize_partitions for { separate(0) overlapped(1) cluster(2) };
            shapes::sanitize_partitions_of_a_part_of_the_capacity for { separate(0) overlapped(1) cluster(2) };
            shapes::interleaved_systems_that_fit_a_block_take_one_pass;
            shapes::sanitize_unaligned_tiles_that_fill_shared_memory;
            shapes::sanitize_levels;
            shapes::partitions_take_composed_rows for {
                sanitize_separate(0, &[OCEAN, COMPACT]) sanitize_cluster(2, &[OCEAN, COMPACT])
                separate(0, &[RANGES, DIFFUSION, FULL_STEP]) overlapped(1, &[SIDES, RANGES, COMPACT, FULL_STEP])
                cluster(2, &[COMPACT, RANGES, FULL_STEP])
            };
            shapes::sanitize_partitions_of_a_shared_matrix for { separate(0) overlapped(1) cluster(2) };
            bands_shapes::sanitize_wide_partitions for widths;
            bands_shapes::wide_partitions_take_every_form for seeds;
            bands_shapes::wide_partitions_are_coupled_over_several_levels for { five(1, false) five_periodic(1, true) fours(4, true) };
            bands_shapes::sanitize_wide_clusters for { five(1) fours(4) };
            bands_shapes::sanitize_sweeps;
            bands_shapes::a_fault_in_any_wide_row_is_caught for { five(1) threes(3) fours(4) };
            bands_shapes::pivoting_within_blocks_needs_no_repair for { twos(2, F64) threes(3, F32) fives(5, C32) eights(8, F32) };
            bands_shapes::wide_host_data_goes_in_chunks for widths;
            seams::sanitize_coupling_that_dies_only_in_places for { separate(0) overlapped(1) };
            seams::coupling_may_die_only_in_places_in_any_form for { separate(0) overlapped(1) };
            seams::coupling_may_die_only_in_places_in_large_problems for batches;
            seams::small_unknowns_keep_their_digits_beside_a_huge_source for { separate(0) overlapped(1) };
            seams::a_point_source_beside_a_mask_needs_no_repair for { separate(0) overlapped(1) };
        }
        // Each has over 2^31 unknowns.
        test!([ignore = "needs a GPU"] large::a_large_batch_is_solved {
            giant_strided(1000, 2_150_001, Strided)
            giant_interleaved(250, 8_600_001, Interleaved)
            giant_long(1_000_003, 2151, Strided)
        });
    }
    cusparse_strided: CUSPARSE_STRIDED {}
    cusparse_interleaved: CUSPARSE_INTERLEAVED {}
    cusparse_interleaved_lu: CUSPARSE_INTERLEAVED_LU {}
    cusparse_interleaved_qr: CUSPARSE_INTERLEAVED_QR {}
}
