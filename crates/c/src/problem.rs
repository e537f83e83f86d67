//! A problem as C describes it, apart from where it will be solved.

use std::ffi::c_int;

use tribatch::{Accuracy, Boundary, ElementType, Layout, Operand, Problem};

use crate::arguments::{Array, Arrays, ROLES};
use crate::boundary::{Failure, Result, call, non_negative, non_null};
use crate::constants::*;
use crate::handles::{self, Handle};

/// A batch of systems: their shape, their options and the layout of each array. It holds no data.
pub struct tribatch_problem;

impl Handle for tribatch_problem {
    type Object = Description;
    const NAME: &str = "problem";
}

#[derive(Clone)]
pub(crate) struct Description {
    usual: Array,
    axis: usize,
    options: c_int,
    /// In the order of `ROLES`.
    described: [Option<Array>; ROLES.len()],
}

type Change = fn(Problem<ElementType>) -> Problem<ElementType>;

/// The insulated ends are left to the conductances.
const OPTIONS: [(c_int, Change); 10] = [
    (TRIBATCH_IN_PLACE, Problem::in_place),
    (TRIBATCH_PERIODIC, Problem::periodic),
    (TRIBATCH_TRANSPOSED, Problem::transposed),
    (TRIBATCH_CONJUGATE_TRANSPOSED, Problem::conjugate_transposed),
    (TRIBATCH_PIVOTED, |problem| problem.with_accuracy(Accuracy::Pivoted)),
    (TRIBATCH_UNCHECKED, |problem| problem.with_accuracy(Accuracy::Unchecked)),
    (TRIBATCH_SHORT_OFF_DIAGONALS, Problem::with_short_off_diagonals),
    (TRIBATCH_PENTADIAGONAL, Problem::pentadiagonal),
    (TRIBATCH_BLOCKS, Problem::with_blocks),
    (TRIBATCH_STEP, Problem::with_step),
];
const INSULATED: [c_int; 2] = [TRIBATCH_INSULATED_START, TRIBATCH_INSULATED_END];
const OUTER_DIAGONALS: c_int = TRIBATCH_LOWER2 | TRIBATCH_UPPER2;

impl Description {
    pub fn new(usual: Array, axis: usize, options: c_int) -> Result<Self> {
        let known = OPTIONS.iter().fold(INSULATED[0] | INSULATED[1], |known, (bit, _)| known | bit);
        let has_both = |pair| options & pair == pair;
        let fault = match () {
            () if options & !known != 0 => format!("{:#x} is no option", options & !known),
            () if has_both(TRIBATCH_PIVOTED | TRIBATCH_UNCHECKED) => {
                "a problem cannot be both TRIBATCH_PIVOTED and TRIBATCH_UNCHECKED".into()
            }
            () if has_both(TRIBATCH_TRANSPOSED | TRIBATCH_CONJUGATE_TRANSPOSED) => {
                "a problem cannot be both TRIBATCH_TRANSPOSED and TRIBATCH_CONJUGATE_TRANSPOSED".into()
            }
            () => return Ok(Self { usual, axis, options, described: [None; ROLES.len()] }),
        };
        Err(Failure::invalid(fault))
    }

    pub fn has(&self, options: c_int) -> bool {
        self.options & options != 0
    }

    /// The problem to plan, and the arrays that its solves take.
    pub fn resolve(&self) -> Result<(Problem<ElementType>, Arrays)> {
        let arrays = self.arrays()?;
        let mut problem = Problem::of_type(self.usual.element, self.usual.layout).along(self.axis);
        for (_, change) in OPTIONS.iter().filter(|(option, _)| self.has(*option)) {
            problem = change(problem);
        }
        let ends = INSULATED.map(|end| if self.has(end) { Boundary::Insulated } else { Boundary::Fixed });
        for (role, array) in arrays.iter() {
            let describe = |problem: Problem<_>, operand: Operand| {
                problem.with_layout(operand, array.layout).with_type(operand, array.element)
            };
            problem = match role.operand {
                Operand::Solution if self.has(TRIBATCH_IN_PLACE) => describe(problem, Operand::Rhs),
                Operand::Shift => problem.with_shift(),
                Operand::Weight => problem.with_weighted_shift(),
                Operand::Conductance => problem.with_conductances(ends),
                Operand::Mass => problem.with_mass(),
                Operand::Source => problem.with_source(),
                _ => problem,
            };
            problem = describe(problem, role.operand);
        }
        Ok((problem, arrays))
    }

    pub fn arrays(&self) -> Result<Arrays> {
        let described = ROLES.iter().zip(&self.described).filter(|(_, array)| array.is_some());
        let described = described.fold(0, |bits, (role, _)| bits | role.bit);
        let bits_if = |holds: bool, bits| if holds { bits } else { 0 };
        let has_conductances = described & TRIBATCH_CONDUCTANCE != 0;
        let optional = TRIBATCH_SHIFT | TRIBATCH_WEIGHT | TRIBATCH_CONDUCTANCE;
        let operands = TRIBATCH_X
            | described & (optional | bits_if(self.has(TRIBATCH_STEP), TRIBATCH_MASS | TRIBATCH_SOURCE))
            | bits_if(described & TRIBATCH_WEIGHT != 0, TRIBATCH_SHIFT)
            | bits_if(!has_conductances, TRIBATCH_MATRIX)
            | bits_if(self.has(TRIBATCH_PENTADIAGONAL), OUTER_DIAGONALS)
            | bits_if(!self.has(TRIBATCH_IN_PLACE), TRIBATCH_RHS);
        // These do not have the problem's shape, and C has no lengths by which to catch a wrong guess.
        let unusual = TRIBATCH_SHIFT
            | bits_if(self.has(TRIBATCH_BLOCKS), TRIBATCH_MATRIX)
            | bits_if(
                self.has(TRIBATCH_SHORT_OFF_DIAGONALS),
                TRIBATCH_LOWER | TRIBATCH_UPPER | OUTER_DIAGONALS,
            );
        for (bits, fault) in [
            (described & !operands, "is described, but the problem's options give it no such operand"),
            (operands & unusual & !described, "needs a layout: see `tribatch_problem_describe`"),
        ] {
            if let Some(role) = ROLES.iter().find(|role| role.bit & bits != 0) {
                return Err(Failure::invalid(format!("`{}` {fault}", role.name)));
            }
        }
        if self.has(INSULATED[0] | INSULATED[1]) && !has_conductances {
            return Err(Failure::invalid("only a problem with conductances has ends to insulate"));
        }
        let each = std::array::from_fn(|at| {
            (operands & ROLES[at].bit != 0).then(|| self.described[at].unwrap_or(self.usual))
        });
        Ok(Arrays { each, is_step: self.has(TRIBATCH_STEP) })
    }
}

/// # Safety
/// `shape` and `strides` must each be null or have `rank` entries.
unsafe fn array_of(
    element_type: c_int,
    rank: c_int,
    shape: *const i64,
    strides: *const i64,
) -> Result<Array> {
    let element = match element_type {
        TRIBATCH_F32 => ElementType::F32,
        TRIBATCH_F64 => ElementType::F64,
        TRIBATCH_C32 => ElementType::C32,
        TRIBATCH_C64 => ElementType::C64,
        other => return Err(Failure::invalid(format!("{other} is no type, such as TRIBATCH_F64"))),
    };
    let rank = match non_negative(rank, "rank")? {
        0 => return Ok(Array { element, layout: Layout::scalar() }),
        rank @ ..=Layout::MAX_AXES => rank,
        rank => return Err(Failure::invalid(format!("`rank` is {rank}, and at most {}", Layout::MAX_AXES))),
    };
    let read = |list, name| {
        // SAFETY: the caller's promise.
        non_null(list, name).map(|list| unsafe { std::slice::from_raw_parts(list.as_ptr(), rank) })
    };
    let shape = read(shape, "shape")?.iter().map(|&extent: &i64| non_negative(extent, "shape"));
    let shape = shape.collect::<Result<Vec<_>>>()?;
    if strides.is_null() {
        return Ok(Array { element, layout: Layout::c_order(&shape)? });
    }
    let strides: Vec<_> = read(strides, "strides")?.iter().map(|&stride| stride as isize).collect();
    Array::strided(element, &shape, &strides)
}

/// Makes a problem whose systems run along `axis`, counted from 0. Every other axis is a batch axis.
///
/// `element_type` is the type of the arithmetic. `shape` and `strides` have `rank` entries, at most 8. Strides count
/// elements and may be negative; null means dense, in C order. `options` is 0, or options joined with `|`.
/// Each operand has this type and layout unless it is described.
///
/// # Safety
/// Each pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_problem_create(
    problem: *mut *mut tribatch_problem,
    element_type: c_int,
    rank: c_int,
    shape: *const i64,
    strides: *const i64,
    axis: c_int,
    options: c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        handles::create(problem, || {
            Description::new(
                array_of(element_type, rank, shape, strides)?,
                non_negative(axis, "axis")?,
                options,
            )
        })
    }
}

/// Gives one operand, or several joined with `|`, a type and a layout of their own.
///
/// Inputs broadcast to the problem's shape by NumPy's rules, except that one axis always lies along the systems. So rank 1
/// is a diagonal that all systems share, and rank 0 is a constant. Describing a shift, a weight, conductances, a mass or a
/// source adds it to the problem. Blocks and short off-diagonals must be described.
///
/// # Safety
/// Each pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_problem_describe(
    problem: *mut tribatch_problem,
    operands: c_int,
    element_type: c_int,
    rank: c_int,
    shape: *const i64,
    strides: *const i64,
) -> c_int {
    call(|| {
        handles::with(problem, |description| {
            if operands == 0 || ROLES.iter().fold(operands, |unknown, role| unknown & !role.bit) != 0 {
                return Err(Failure::invalid(format!(
                    "{operands:#x} names no operands, such as TRIBATCH_DIAG"
                )));
            }
            // SAFETY: the caller's promise.
            let array = unsafe { array_of(element_type, rank, shape, strides)? };
            let places = ROLES.iter().zip(&mut description.described);
            places.filter(|(role, _)| role.bit & operands != 0).for_each(|(_, place)| *place = Some(array));
            Ok(())
        })
    })
}

/// Frees a problem, which its plans do not need. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn tribatch_problem_destroy(problem: *mut tribatch_problem) -> c_int {
    call(|| handles::remove(problem).map(drop))
}
