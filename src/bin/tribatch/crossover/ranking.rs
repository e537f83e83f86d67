//! Who wins where.

use std::collections::BTreeMap;

use tribatch::ElementType;
use tribatch::measure::routes::{Cache, Route, Situation, Width};

use super::row::Row;
use crate::sweep::results::Outcome;

/// However steady two routes' runs are, a sweep made again can move their times by this share.
const LEAST_NOISE: f64 = 0.03;

/// The routes that share a solver. A winner is compared with the best of another side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Strided,
    Interleaved,
    Native,
    Cpu,
}

impl Side {
    pub const ALL: [Self; 4] = [Self::Strided, Self::Interleaved, Self::Native, Self::Cpu];

    pub fn of(route: Route) -> Self {
        match route {
            Route::NATIVE => Self::Native,
            Route::Cpu => Self::Cpu,
            _ if route.is_interleaved() => Self::Interleaved,
            _ => Self::Strided,
        }
    }

    pub fn name(self) -> &'static str {
        ["gtsv2StridedBatch", "gtsvInterleavedBatch", "native", "the CPU"][self as usize]
    }

    pub fn is_cusparse(self) -> bool {
        matches!(self, Self::Strided | Self::Interleaved)
    }
}

/// A route that gave the right answer.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub route: Route,
    pub time_us: f64,
    pub floor_us: f64,
    pub row: &'a Row,
}

pub struct Verdict<'a> {
    pub fastest: Entry<'a>,
    /// How many times as fast it is as the best of the other sides, if any ran.
    pub lead: Option<f64>,
    /// `None` for a tie.
    pub winner: Option<Side>,
}

/// The routes on one shape, in one state of the cache.
#[derive(Default)]
pub struct Ranking<'a>(Vec<Entry<'a>>);

impl<'a> Ranking<'a> {
    pub fn entry(&self, route: Route) -> Option<Entry<'a>> {
        self.fastest(|other| other == route)
    }

    pub fn fastest(&self, admits: impl Fn(Route) -> bool) -> Option<Entry<'a>> {
        self.0
            .iter()
            .copied()
            .filter(|entry| admits(entry.route))
            .min_by(|a, b| a.time_us.total_cmp(&b.time_us))
    }

    pub fn verdict(&self, admits: impl Fn(Route) -> bool) -> Option<Verdict<'a>> {
        let fastest = self.fastest(&admits)?;
        let side = Side::of(fastest.route);
        let rival = self.fastest(|route| admits(route) && Side::of(route) != side);
        let is_tie = rival.is_some_and(|rival| {
            let spreads: f64 = [fastest, rival].iter().filter_map(|entry| entry.row.spread_us).sum();
            rival.time_us - fastest.time_us <= (spreads / 2.0).max(LEAST_NOISE * fastest.time_us)
        });
        let lead = rival.map(|rival| rival.time_us / fastest.time_us);
        Some(Verdict { fastest, lead, winner: (!is_tie).then_some(side) })
    }
}

/// One shape's rankings.
pub struct Cell<'a> {
    pub n: usize,
    pub batch: usize,
    /// With a cold cache, unless it was timed warm only.
    pub main: Ranking<'a>,
    /// If it was timed both ways.
    pub warm: Option<Ranking<'a>>,
}

/// The shapes of one width, situation and type that have any right answer, by n and then by batch.
pub struct Series<'a> {
    pub width: Width,
    pub situation: Situation,
    pub element: ElementType,
    pub cells: Vec<Cell<'a>>,
}

impl<'a> Series<'a> {
    pub fn all(rows: &'a [Row]) -> Vec<Self> {
        let mut rankings = BTreeMap::<_, [Option<Ranking<'a>>; 2]>::new();
        for row in rows {
            if let (Outcome::Right, Some(time_us), Some(floor_us)) = (row.outcome, row.time_us, row.floor_us)
            {
                let by_cache = rankings
                    .entry((row.width, row.situation, row.element as usize, row.n, row.batch))
                    .or_default();
                let ranking = by_cache[usize::from(row.cache == Cache::Warm)].get_or_insert_default();
                ranking.0.push(Entry { route: row.route, time_us, floor_us, row });
            }
        }
        let mut all: Vec<Self> = Vec::new();
        for ((width, situation, element, n, batch), [cold, mut warm]) in rankings {
            let element = ElementType::ALL[element];
            let cell = Cell { n, batch, main: cold.or_else(|| warm.take()).unwrap_or_default(), warm };
            match all
                .last_mut()
                .filter(|last| (last.width, last.situation, last.element) == (width, situation, element))
            {
                Some(series) => series.cells.push(cell),
                None => all.push(Self { width, situation, element, cells: vec![cell] }),
            }
        }
        all
    }

    /// The data, as the start of a sentence.
    pub fn data(&self) -> &'static str {
        match self.situation {
            Situation::Strided => "Strided data",
            Situation::Interleaved => "Interleaved data",
            Situation::I16 => "Strided i16 data",
            Situation::F16 => "Strided f16 data",
            Situation::Host => "Strided data in pinned host memory",
        }
    }

    pub fn title(&self) -> String {
        let five = if self.width == Width::Pentadiagonal { " with five diagonals" } else { "" };
        format!("{}{five}, solved in {}", self.data(), self.element)
    }
}
