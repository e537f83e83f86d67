//! The map of the winner over n and batch.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use tribatch::cuda::cusparse::Algorithm;
use tribatch::measure::routes::{Route, Situation};

use super::ranking::{Series, Side, Verdict};
use crate::output::{Output, Staged};
use crate::sweep::ascending;
use crate::sweep::plot::{AMBER, Area, GREY, INK, JADE, PALE, Page, ROSE, SEA, draw_caption, font, short};

const CELL: (i32, i32) = (42, 34);
/// Room for the caption and the axes.
const BEFORE: (i32, i32) = (72, 36);
const AFTER: (i32, i32) = (16, 58);
/// A lead of this many times has the full colour.
const DECISIVE_LEAD: f64 = 6.0;

/// All the series are of one situation.
pub fn write(output: Output, device: &str, all: &[Series<'_>]) -> Result<Staged> {
    let cells = || all.iter().flat_map(|series| &series.cells);
    let (sizes, batches) = (ascending(cells().map(|cell| cell.n)), ascending(cells().map(|cell| cell.batch)));
    let sides =
        Side::ALL.into_iter().filter(|&side| side != Side::Cpu || all[0].situation == Situation::Host);
    let name = |side: Side| if side == Side::Native { "tribatch's native solver" } else { side.name() };
    let legend: Vec<_> = sides.map(|side| (name(side), colour(side))).chain([("a tie", PALE)]).collect();
    let (width, height) = (sizes.len() as i32 * CELL.0, batches.len() as i32 * CELL.1);
    let page = Page {
        title: &format!("{}: the fastest route, end to end", all[0].data()),
        subtitle: &format!(
            "{device}. A cell says how many times as fast the winner is as the next solver. Blank shapes were not timed."
        ),
        legend: &legend,
        grid: (all.len(), 2),
        panel_size: ((BEFORE.0 + width + AFTER.0) as u32, (BEFORE.1 + height + AFTER.1) as u32),
    };
    page.write(output, &|area, row, column| {
        let field = ["bare cuSPARSE alone", "all routes"][column];
        draw_caption(area, &format!("{}, {field}", all[row].element))?;
        let corner = |n, batch| {
            let (across, up) =
                (sizes.partition_point(|&other| other < n), batches.partition_point(|&other| other <= batch));
            (BEFORE.0 + across as i32 * CELL.0, BEFORE.1 + height - up as i32 * CELL.1)
        };
        for &n in &sizes {
            let at = (corner(n, 0).0 + CELL.0 / 2, BEFORE.1 + height + 11);
            area.draw_text(&short(n), &font(12.0, &GREY, HPos::Center), at)?;
        }
        for &batch in &batches {
            let at = (BEFORE.0 - 6, corner(0, batch).1 + CELL.1 / 2);
            area.draw_text(&short(batch), &font(12.0, &GREY, HPos::Right), at)?;
        }
        let axis = font(13.0, &INK, HPos::Center);
        area.draw_text("rows in a system, n", &axis, (BEFORE.0 + width / 2, BEFORE.1 + height + 32))?;
        area.draw_text("systems", &axis.transform(FontTransform::Rotate270), (24, BEFORE.1 + height / 2))?;
        for cell in &all[row].cells {
            if let Some(verdict) = cell.main.verdict(|route| column == 1 || route.is_bare()) {
                draw_cell(area, corner(cell.n, cell.batch), &verdict)?;
            }
        }
        Ok(())
    })
}

fn colour(side: Side) -> RGBColor {
    [SEA, AMBER, JADE, ROSE][side as usize]
}

fn draw_cell(area: &Area<'_>, (x, y): (i32, i32), verdict: &Verdict<'_>) -> Result<()> {
    let strength = 0.35 + 0.65 * verdict.lead.map_or(1.0, |lead| lead.log(DECISIVE_LEAD).min(1.0));
    let tint = |channel: u8| (255.0 - f64::from(255 - channel) * strength) as u8;
    let fill =
        verdict.winner.map(colour).map_or(PALE, |RGBColor(r, g, b)| RGBColor(tint(r), tint(g), tint(b)));
    area.draw(&Rectangle::new([(x + 1, y + 1), (x + CELL.0 - 1, y + CELL.1 - 1)], fill.filled()))?;

    let is_dark = 0.3 * f64::from(fill.0) + 0.6 * f64::from(fill.1) + 0.1 * f64::from(fill.2) < 100.0;
    let (ink, middle) = (if is_dark { WHITE } else { INK }, (x + CELL.0 / 2, y + CELL.1 / 2));
    let lead = match (verdict.winner, verdict.lead) {
        (None, _) => "tie".to_owned(),
        (_, None) => "alone".to_owned(),
        (_, Some(lead)) => format!("{lead:.*}×", if lead < 1.095 { 2 } else { usize::from(lead < 9.95) }),
    };
    let algorithm = match verdict.winner.map(|_| verdict.fastest.route) {
        Some(Route::Interleaved(Algorithm::Thomas)) => "Thomas",
        Some(Route::Interleaved(Algorithm::Lu)) => "LU",
        Some(Route::Interleaved(Algorithm::Qr)) => "QR",
        Some(Route::Separate) => "unfused",
        _ => return Ok(area.draw_text(&lead, &font(12.0, &ink, HPos::Center), middle)?),
    };
    area.draw_text(&lead, &font(12.0, &ink, HPos::Center), (middle.0, middle.1 - 5))?;
    Ok(area.draw_text(algorithm, &font(9.0, &ink, HPos::Center), (middle.0, middle.1 + 8))?)
}
