//! The look of every plot: a page with a title, a legend and panels.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::output::{Output, Staged};

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

// The hues stay apart for readers who are colour-blind.
pub const INK: RGBColor = RGBColor(33, 37, 41);
pub const GREY: RGBColor = RGBColor(108, 117, 125);
pub const PALE: RGBColor = RGBColor(228, 231, 235);
pub const SEA: RGBColor = RGBColor(0, 114, 178);
pub const SKY: RGBColor = RGBColor(86, 180, 233);
pub const AMBER: RGBColor = RGBColor(230, 159, 0);
pub const RUST: RGBColor = RGBColor(213, 94, 0);
pub const JADE: RGBColor = RGBColor(0, 158, 115);
pub const ROSE: RGBColor = RGBColor(204, 121, 167);

const MARGIN: i32 = 20;
const HEADER_HEIGHT: u32 = 100;

/// Text of this height in pixels, anchored at its middle and at `side`.
pub fn font(pixels: f64, colour: &RGBColor, side: HPos) -> TextStyle<'static> {
    // plotters shrinks SVG text by this factor.
    let font = ("Helvetica, Arial, sans-serif", pixels * 1.24).into_font();
    font.color(colour).pos(Pos::new(side, VPos::Center))
}

/// `16384` as `16k`, and `1048576` as `1M`. Other sizes stay as they are.
pub fn short(size: usize) -> String {
    match size {
        _ if size.is_multiple_of(1 << 20) => format!("{}M", size >> 20),
        10_000.. if size.is_multiple_of(1 << 10) => format!("{}k", size >> 10),
        _ => size.to_string(),
    }
}

pub struct Page<'a> {
    pub title: &'a str,
    pub subtitle: &'a str,
    pub legend: &'a [(&'a str, RGBColor)],
    /// Rows and columns of panels.
    pub grid: (usize, usize),
    pub panel_size: (u32, u32),
}

impl Page<'_> {
    /// Draws each panel, given its row and column, and stages the file.
    pub fn write(
        &self,
        output: Output,
        panel: &dyn Fn(&Area<'_>, usize, usize) -> Result<()>,
    ) -> Result<Staged> {
        let ((rows, columns), mut svg) = (self.grid, String::new());
        let width = (self.panel_size.0 * columns as u32).max(1000);
        let size = (width, HEADER_HEIGHT + self.panel_size.1 * rows as u32);
        {
            let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            page.fill(&WHITE)?;
            self.draw_header(&page)?;
            for (index, area) in
                page.split_vertically(HEADER_HEIGHT).1.split_evenly(self.grid).iter().enumerate()
            {
                panel(area, index / columns, index % columns)?;
            }
            page.present()?;
        }
        output.stage(|sink| Ok(sink.write_all(svg.as_bytes())?))
    }

    fn draw_header(&self, page: &Area<'_>) -> Result<()> {
        page.draw_text(self.title, &font(21.0, &INK, HPos::Left), (MARGIN, 28))?;
        page.draw_text(self.subtitle, &font(13.0, &GREY, HPos::Left), (MARGIN, 54))?;
        let mut x = MARGIN;
        for (name, colour) in self.legend {
            page.draw(&Rectangle::new([(x, 75), (x + 14, 89)], colour.filled()))?;
            page.draw_text(name, &font(13.0, &INK, HPos::Left), (x + 20, 82))?;
            // No font is loaded, so the width is a guess.
            x += 44 + name.len() as i32 * 13 / 2;
        }
        Ok(())
    }
}

pub fn draw_caption(area: &Area<'_>, caption: &str) -> Result<()> {
    Ok(area.draw_text(caption, &font(15.0, &INK, HPos::Left), (MARGIN, 18))?)
}

pub struct Curve {
    pub colour: RGBColor,
    /// Sizes, smallest first, and shares of the floor.
    pub points: Vec<(usize, f64)>,
}

/// A panel of shares of the floor against a size.
pub fn draw_shares(area: &Area<'_>, caption: &str, axis: &str, curves: &[Curve]) -> Result<()> {
    draw_caption(area, caption)?;
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let (Some(least), Some(most)) =
        (points().map(|point| point.0).min(), points().map(|point| point.0).max())
    else {
        return Ok(());
    };
    let top = points().map(|point| point.1).fold(1.0, f64::max) * 1.06;
    let (first, last) = (least.ilog2(), most.ilog2());
    let powers = (first..=last).step_by((last - first) as usize / 13 + 1).map(|power| 1usize << power);
    let mut ticks: Vec<f64> = powers.filter(|&size| size >= least).map(|size| size as f64).collect();
    if ticks.is_empty() {
        ticks.push(least as f64);
    }
    let sizes = (least as f64 / 1.2..most as f64 * 1.2).log_scale().with_key_points(ticks);
    let mut chart = ChartBuilder::on(area)
        .margin(12)
        .margin_top(36)
        .x_label_area_size(42)
        .y_label_area_size(58)
        .build_cartesian_2d(sizes, 0.0..top)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(PALE)
        .axis_style(GREY)
        .label_style(font(12.0, &GREY, HPos::Center))
        .axis_desc_style(font(13.0, &INK, HPos::Center))
        .x_desc(axis)
        .y_desc("share of the floor")
        .y_labels(7)
        .x_label_formatter(&|size| short(size.round() as usize))
        .draw()?;
    chart.draw_series(LineSeries::new([(least as f64 / 1.2, 1.0), (most as f64 * 1.2, 1.0)], INK))?;
    for Curve { colour, points } in curves {
        let points = || points.iter().map(|&(size, share)| (size as f64, share));
        chart.draw_series(LineSeries::new(points(), colour.stroke_width(2)))?;
        chart.draw_series(points().map(|point| Circle::new(point, 3, colour.filled())))?;
    }
    Ok(())
}
