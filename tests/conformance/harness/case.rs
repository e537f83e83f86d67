//! A problem as plain data, with what the harness needs to lay its buffers out.

use tribatch::{Accuracy, ElementType, Layout, Operand, Problem};

use super::Composition;

const OPERANDS: usize = 12;

/// The usual layouts of a batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrangement {
    Strided,
    Padded,
    Interleaved,
    /// Interleaved with a gap after each row, so that even a few systems are not channels.
    #[cfg(feature = "cuda")]
    Gapped,
}

impl Arrangement {
    pub const ALL: [Self; 3] = [Self::Strided, Self::Padded, Self::Interleaved];
    pub const DENSE: [Self; 2] = [Self::Strided, Self::Interleaved];

    pub fn layout(self, n: usize, batch: usize) -> Layout {
        match self {
            Self::Strided => Layout::strided(n, batch),
            Self::Padded => Layout::padded(n, batch, n + 1 + n % 5),
            Self::Interleaved => Layout::interleaved(n, batch),
            #[cfg(feature = "cuda")]
            Self::Gapped => Layout::interleaved(n, batch + 2).slice(0, 0..batch).unwrap(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transpose {
    No,
    Plain,
    Conjugate,
}

/// Where an operand lies in its allocation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    /// Between guard elements, and as aligned as the allocation.
    Guarded,
    /// One element further on.
    Unaligned,
    /// The whole allocation, passed without a view, so that a memory checker sees any step outside it.
    Bare,
    /// The same, but passed as a view.
    Tight,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub arithmetic: ElementType,
    pub layout: Layout,
    pub axis: usize,
    /// The axis whose extent is a capacity.
    pub varying: Option<usize>,
    pub layouts: [Option<Layout>; OPERANDS],
    pub types: [Option<ElementType>; OPERANDS],
    pub placements: [Placement; OPERANDS],
    pub in_place: bool,
    pub periodic: bool,
    pub transpose: Transpose,
    pub short: bool,
    /// The shift and the weight, or just the shift, or neither.
    pub shift: &'static [Operand],
    pub form: Composition,
    pub accuracy: Accuracy,
    /// Solve through `Plan::factor`.
    pub factored: bool,
    /// What the corner entries hold where they are to be ignored.
    pub unused_corners: f64,
}

impl Case {
    pub fn new(arithmetic: ElementType, layout: Layout) -> Self {
        Self {
            arithmetic,
            layout,
            axis: layout.shape().len() - 1,
            varying: None,
            layouts: [None; OPERANDS],
            types: [None; OPERANDS],
            placements: [Placement::Guarded; OPERANDS],
            in_place: false,
            periodic: false,
            transpose: Transpose::No,
            short: false,
            shift: &[],
            form: Composition::PLAIN,
            accuracy: Accuracy::Verified,
            factored: false,
            unused_corners: f64::NAN,
        }
    }

    pub fn along(self, axis: usize) -> Self {
        Self { axis, ..self }
    }

    pub fn with_capacity_along(self, axis: usize) -> Self {
        Self { varying: Some(axis), ..self }
    }

    /// The case of a solve that uses this much of the capacity. Its buffers end with their last element in use, except
    /// for the inputs in `whole`.
    pub fn part(&self, used: usize, whole: &[Operand]) -> Self {
        let axis = self.varying.expect("the case has a capacity");
        let mut part = Self { layout: self.layout.slice(axis, 0..used).unwrap(), ..self.clone() };
        for operand in self.operands() {
            let mut layout = self.layout_of(operand);
            let own_axis = (axis + layout.shape().len()).checked_sub(self.layout.shape().len());
            let varies =
                |&own: &usize| layout.shape().len() > 1 && layout.shape()[own] == self.layout.shape()[axis];
            let is_whole = whole.contains(&operand) && !(self.in_place && operand == Operand::Rhs);
            if let Some(own_axis) = own_axis.filter(varies).filter(|_| !is_whole) {
                let sliced = layout.slice(own_axis, 0..used).unwrap();
                layout = Layout::new(sliced.offset(), sliced.shape(), sliced.strides()).unwrap();
                if self.placements[operand as usize] == Placement::Bare {
                    part.placements[operand as usize] = Placement::Tight;
                }
            }
            part.layouts[operand as usize] = Some(layout);
        }
        part
    }

    pub fn in_place(self, in_place: bool) -> Self {
        Self { in_place, ..self }
    }

    pub fn periodic(self) -> Self {
        Self { periodic: true, ..self }
    }

    pub fn shifted(self, is_weighted: bool) -> Self {
        Self { shift: &[Operand::Shift, Operand::Weight][..1 + usize::from(is_weighted)], ..self }
    }

    pub fn composed(self, form: Composition) -> Self {
        Self { form, ..self }
    }

    /// Those that the problem has.
    pub fn operands(&self) -> Vec<Operand> {
        [self.form.operands(), self.shift.to_vec()].concat()
    }

    pub fn factored(self) -> Self {
        Self { factored: true, ..self }
    }

    pub fn with_accuracy(self, accuracy: Accuracy) -> Self {
        Self { accuracy, ..self }
    }

    pub fn with_layout(mut self, operands: impl AsRef<[Operand]>, layout: Layout) -> Self {
        operands.as_ref().iter().for_each(|&operand| self.layouts[operand as usize] = Some(layout));
        self
    }

    pub fn with_type(mut self, operands: impl AsRef<[Operand]>, element: ElementType) -> Self {
        operands.as_ref().iter().for_each(|&operand| self.types[operand as usize] = Some(element));
        self
    }

    pub fn placed(mut self, operands: impl AsRef<[Operand]>, placement: Placement) -> Self {
        operands.as_ref().iter().for_each(|&operand| self.placements[operand as usize] = placement);
        self
    }

    pub fn n(&self) -> usize {
        self.layout.shape()[self.axis]
    }

    pub fn batch(&self) -> usize {
        self.batch_axes().map(|axis| self.layout.shape()[axis]).product()
    }

    /// The batch axes, from the one that varies fastest in the numbering of systems.
    pub fn batch_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.layout.shape().len()).rev().filter(|&axis| axis != self.axis)
    }

    /// Whether the operand has n - 1 entries for each system.
    pub fn is_short(&self, operand: Operand) -> bool {
        self.short && matches!(operand, Operand::Lower | Operand::Upper)
    }

    /// The shape of an operand that is not shared.
    pub fn shape_of(&self, operand: Operand) -> Vec<usize> {
        let mut shape = self.layout.shape().to_vec();
        shape[self.axis] = match operand {
            Operand::Conductance => self.n() + usize::from(!self.periodic),
            Operand::Start | Operand::Stop => 1,
            _ => self.n().saturating_sub(self.is_short(operand).into()),
        };
        shape
    }

    pub fn type_of(&self, operand: Operand) -> ElementType {
        let usual = if Operand::RANGE.contains(&operand) { ElementType::U32 } else { self.arithmetic };
        self.types[self.owner(operand) as usize].unwrap_or(usual)
    }

    pub fn layout_of(&self, operand: Operand) -> Layout {
        match self.layouts[self.owner(operand) as usize] {
            Some(layout) => layout,
            None if self.is_short(operand)
                || operand == Operand::Conductance
                || Operand::RANGE.contains(&operand) =>
            {
                self.dense_in_the_same_order(&self.shape_of(operand))
            }
            None if operand == Operand::Weight => Layout::c_order(&[self.n()]).unwrap(),
            None if operand == Operand::Shift => {
                let mut shape = self.shape_of(operand);
                shape[self.axis] = 1;
                self.dense_in_the_same_order(&shape)
            }
            None => self.layout,
        }
    }

    pub fn problem(&self) -> Problem<ElementType> {
        let mut problem =
            Problem::of_type(self.arithmetic, self.layout).along(self.axis).with_accuracy(self.accuracy);
        problem = [std::convert::identity, Problem::with_shift, Problem::with_weighted_shift]
            [self.shift.len()](problem);
        for operand in self.operands() {
            if let Some(layout) = self.layouts[operand as usize] {
                problem = problem.with_layout(operand, layout);
            }
            if let Some(element) = self.types[operand as usize] {
                problem = problem.with_type(operand, element);
            }
        }
        problem = self.form.add_to(problem);
        problem = self.varying.into_iter().fold(problem, Problem::with_capacity_along);
        problem = if self.in_place { problem.in_place() } else { problem };
        problem = if self.periodic { problem.periodic() } else { problem };
        problem = if self.short { problem.with_short_off_diagonals() } else { problem };
        match self.transpose {
            Transpose::No => problem,
            Transpose::Plain => problem.transposed(),
            Transpose::Conjugate => problem.conjugate_transposed(),
        }
    }

    /// The operand whose buffer holds this one.
    fn owner(&self, operand: Operand) -> Operand {
        if self.in_place && operand == Operand::Solution { Operand::Rhs } else { operand }
    }

    fn dense_in_the_same_order(&self, shape: &[usize]) -> Layout {
        let mut slowest_first: Vec<usize> = (0..shape.len()).collect();
        slowest_first.sort_by_key(|&axis| std::cmp::Reverse(self.layout.strides()[axis].unsigned_abs()));
        let stored: Vec<usize> = slowest_first.iter().map(|&axis| shape[axis]).collect();
        let mut back: Vec<usize> = (0..shape.len()).collect();
        back.sort_by_key(|&position| slowest_first[position]);
        Layout::c_order(&stored).unwrap().permuted(&back).unwrap()
    }
}
