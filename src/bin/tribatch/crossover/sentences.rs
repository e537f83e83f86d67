//! The findings, in plain words.

use itertools::Itertools;
use tribatch::cuda::cusparse::Algorithm;
use tribatch::measure::routes::{Route, Width};

use super::ranking::{Cell, Ranking, Series, Side};
use super::row::Row;
use super::table::is_under_contract;
use crate::console::{counted, listed};
use crate::sweep::results::Outcome;

const FUSED: Route = Route::Interleaved(Algorithm::Thomas);
const MOST_NAMED_SHAPES: usize = 6;

pub fn about(series: &Series<'_>) -> String {
    let cells = &series.cells[..];
    let findings = match series.width {
        Width::Tridiagonal => {
            vec![
                crossover(cells),
                ties(cells),
                fusing(cells),
                contract(cells),
                warm_cache(cells),
                overall(cells),
            ]
        }
        _ => vec![five_diagonals(cells)],
    };
    let lines = findings.into_iter().flatten().map(|finding| format!("\n  {finding}"));
    format!("{}:{}", series.title(), lines.collect::<String>())
}

/// What has no time that counts, and why.
pub fn about_gaps(rows: &[Row]) -> Option<String> {
    let gaps = || rows.iter().filter(|row| row.outcome != Outcome::Right);
    // Reasons that differ only in their figures are one reason.
    let kind = |row: &Row| (row.outcome, row.note.replace(|letter: char| letter.is_ascii_digit(), ""));
    let line = |wanted| {
        let rows: Vec<_> = gaps().filter(|row| kind(row) == wanted).collect();
        let (first, count) = (rows[0], counted(rows.len(), "timing"));
        let (verb, reason) = match first.outcome {
            Outcome::Wrong => ("Discarded", "the answer was wrong"),
            Outcome::Failed => ("Lost", first.note.as_str()),
            _ => ("Skipped", first.note.as_str()),
        };
        format!("{verb} {count}, first {} on {}: {reason}.", first.route, first.case())
    };
    let lines: Vec<_> = gaps().map(kind).unique().map(line).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// The winner, or `Some(None)` for a tie, if routes of two sides ran.
fn winner(ranking: &Ranking<'_>, admits: impl Fn(Route) -> bool) -> Option<Option<Side>> {
    ranking.verdict(admits).filter(|verdict| verdict.lead.is_some()).map(|verdict| verdict.winner)
}

fn crossover(cells: &[Cell<'_>]) -> Option<String> {
    let of_each_n = cells.chunk_by(|a, b| a.n == b.n);
    let spans: Vec<_> = of_each_n.filter_map(|cells| Some((cells[0].n, winning_batches(cells)?))).collect();
    let clause = |span: &String| {
        let sizes = spans.iter().filter(|(_, other)| other == span).map(|(n, _)| n);
        format!("\n    for n = {}, {span}", listed(sizes))
    };
    let clauses: Vec<_> = spans.iter().map(|(_, span)| span).unique().map(clause).collect();
    (!clauses.is_empty())
        .then(|| format!("gtsvInterleavedBatch beats gtsv2StridedBatch{}.", clauses.join(";")))
}

/// Where the interleaved routine wins among the cells of one n.
fn winning_batches(cells: &[Cell<'_>]) -> Option<String> {
    let wins =
        |cell: &Cell<'_>| Some((cell.batch, winner(&cell.main, Route::is_bare)? == Some(Side::Interleaved)));
    let tried: Vec<_> = cells.iter().filter_map(wins).collect();
    let won: Vec<_> = tried.iter().filter(|(_, wins)| *wins).map(|(batch, _)| *batch).collect();
    let largest = tried.last()?.0;
    Some(match won[..] {
        [] => format!("at no batch size tried, up to {largest}"),
        _ if won.len() == tried.len() => "at every batch size tried".to_owned(),
        [first, ..] if tried[tried.len() - won.len()].0 == first => format!("from {first} systems up"),
        [only] => format!("only with {}", counted(only, "system")),
        _ => format!("only with {} systems", listed(won)),
    })
}

fn ties(cells: &[Cell<'_>]) -> Option<String> {
    let tied: Vec<_> = cells.iter().filter(|cell| winner(&cell.main, Route::is_bare) == Some(None)).collect();
    (!tied.is_empty()).then(|| format!("They tie, within the noise, at {}.", shapes(&tied)))
}

fn fusing(cells: &[Cell<'_>]) -> Option<String> {
    let gains = span(cells, |route| route == Route::Separate, |route| route == FUSED)?;
    let against_strided =
        |cell: &Cell<'_>, one| winner(&cell.main, |route| route == one || route == Route::Strided);
    let changed =
        differing(cells, |cell| against_strided(cell, Route::Separate).zip(against_strided(cell, FUSED)));
    Some(format!(
        "Fusing makes the Thomas route {gains} times as fast, and changes its verdict at {}.",
        shapes(&changed)
    ))
}

fn contract(cells: &[Cell<'_>]) -> Option<String> {
    let costs = span(cells, is_under_contract, Route::is_bare)?;
    let changed = differing(cells, |cell| {
        winner(&cell.main, Route::is_bare).zip(winner(&cell.main, is_under_contract))
    });
    Some(format!(
        "Under the contract cuSPARSE takes {costs} times its bare time, and the verdict changes at {}.",
        shapes(&changed)
    ))
}

fn warm_cache(cells: &[Cell<'_>]) -> Option<String> {
    let both =
        |cell: &Cell<'_>| winner(&cell.main, Route::is_bare).zip(winner(cell.warm.as_ref()?, Route::is_bare));
    cells.iter().find_map(both)?;
    Some(format!("A warm cache changes the verdict at {}.", shapes(&differing(cells, both))))
}

fn overall(cells: &[Cell<'_>]) -> Option<String> {
    let gains = span(cells, |route| Side::of(route).is_cusparse(), |route| route == Route::NATIVE)?;
    let winners: Vec<_> =
        cells.iter().filter_map(|cell| cell.main.verdict(|_| true)).map(|v| v.winner).collect();
    let tally = Side::ALL.map(Some).into_iter().chain([None]).filter_map(|side| {
        let count = winners.iter().filter(|&&winner| winner == side).count();
        let subject = side.map_or("there is a tie".to_owned(), |side| format!("{} wins", side.name()));
        (count > 0).then(|| format!("{subject} at {}", counted(count, "shape")))
    });
    Some(format!("Among all routes, {}. native is {gains} times as fast as cuSPARSE's best.", listed(tally)))
}

fn five_diagonals(cells: &[Cell<'_>]) -> Option<String> {
    let gains = span(cells, Route::is_bare, |route| route == Route::NATIVE)?;
    let costs = span(cells, is_under_contract, Route::is_bare);
    let costs = costs.map(|costs| format!(" Under the contract cuSPARSE takes {costs} times its bare time."));
    Some(format!("native is {gains} times as fast as gpsvInterleavedBatch.{}", costs.unwrap_or_default()))
}

/// The least and the greatest ratio of the best time of one kind of route to that of another.
fn span(cells: &[Cell<'_>], above: impl Fn(Route) -> bool, below: impl Fn(Route) -> bool) -> Option<String> {
    let ratio =
        |cell: &Cell<'_>| Some(cell.main.fastest(&above)?.time_us / cell.main.fastest(&below)?.time_us);
    let ratios = || cells.iter().filter_map(ratio);
    let ends = [ratios().reduce(f64::min)?, ratios().reduce(f64::max)?];
    Some(ends.iter().map(|end| format!("{end:.2}")).dedup().join(" to "))
}

fn differing<'a, 'b, T: PartialEq>(
    cells: &'a [Cell<'b>],
    pair: impl Fn(&Cell<'_>) -> Option<(T, T)>,
) -> Vec<&'a Cell<'b>> {
    cells.iter().filter(|cell| pair(cell).is_some_and(|(one, other)| one != other)).collect()
}

fn shapes(cells: &[&Cell<'_>]) -> String {
    match cells.len() {
        0 => "no shape".to_owned(),
        1..=MOST_NAMED_SHAPES => {
            format!("n x batch = {}", listed(cells.iter().map(|cell| format!("{} x {}", cell.n, cell.batch))))
        }
        count => counted(count, "shape"),
    }
}
