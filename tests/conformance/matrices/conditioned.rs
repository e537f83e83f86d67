//! Random tridiagonal matrices with chosen singular values.

use super::Random;
use crate::oracle::System;

/// Mixes a diagonal matrix by random reflections from both sides, then reflects it back to three diagonals.
pub fn with_singular_values(singular_values: &[f64], random: &mut Random) -> System {
    let n = singular_values.len();
    let mut rows = vec![vec![0.0; n]; n];
    (0..n).for_each(|i| rows[i][i] = singular_values[i]);
    for k in (0..n).rev() {
        let mut direction = || unit((k..n).map(|_| random.normal()).collect());
        reflect_columns(&mut rows[k..], k, &direction());
        reflect_rows(&mut rows[k..], &direction());
    }
    for k in 0..n.saturating_sub(2) {
        let below = onto_first_axis(rows[k + 1..].iter().map(|row| row[k]).collect());
        reflect_columns(&mut rows[k + 1..], k, &below);
        let beside = onto_first_axis(rows[k][k + 1..].to_vec());
        reflect_rows(&mut rows[k..], &beside);
    }
    let entry = |i: usize, j: usize| rows[i].get(j).copied().unwrap_or(0.0);
    System::from_rows(n, |i| [entry(i, i.wrapping_sub(1)), entry(i, i), entry(i, i + 1), 0.0])
}

/// Singular values that fall from 1 to `1 / condition` by equal ratios.
pub fn geometric(n: usize, condition: f64) -> Vec<f64> {
    (0..n).map(|i| condition.powf(-(i as f64) / (n.max(2) - 1) as f64)).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_multiple(to: &mut [f64], factor: f64, of: &[f64]) {
    to.iter_mut().zip(of).for_each(|(to, of)| *to += factor * of);
}

fn unit(vector: Vec<f64>) -> Vec<f64> {
    let length = dot(&vector, &vector).sqrt().max(f64::MIN_POSITIVE);
    vector.iter().map(|entry| entry / length).collect()
}

/// The normal of the Householder reflection that zeroes all of `vector` but its first entry.
fn onto_first_axis(mut vector: Vec<f64>) -> Vec<f64> {
    vector[0] += dot(&vector, &vector).sqrt().copysign(vector[0]);
    unit(vector)
}

/// Reflects the tail of each row.
fn reflect_rows(rows: &mut [Vec<f64>], normal: &[f64]) {
    for row in rows {
        let first = row.len() - normal.len();
        let along = dot(&row[first..], normal);
        add_multiple(&mut row[first..], -2.0 * along, normal);
    }
}

/// Reflects each column from `first` on.
fn reflect_columns(rows: &mut [Vec<f64>], first: usize, normal: &[f64]) {
    let mut along = vec![0.0; rows[0].len() - first];
    rows.iter().zip(normal).for_each(|(row, &part)| add_multiple(&mut along, part, &row[first..]));
    rows.iter_mut().zip(normal).for_each(|(row, &part)| add_multiple(&mut row[first..], -2.0 * part, &along));
}

#[test]
fn the_singular_values_are_the_chosen_ones() {
    let chosen = geometric(12, 1e6);
    let matrix = with_singular_values(&chosen, &mut Random::new(0)).dense().map(|entry| entry.re);
    assert!(matrix[(5, 6)] != 0.0 && matrix[(6, 5)] != 0.0);
    for (found, chosen) in matrix.singular_values().iter().zip(chosen) {
        assert!((found - chosen).abs() < 1e-14, "{found} is not {chosen}");
    }
}
