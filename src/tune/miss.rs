//! Why the stored results have nothing for a problem.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::key::{Key, Platform};
use super::record::Record;

/// Why no stored result serves a problem, as [`Tuner::explain_miss`](super::Tuner::explain_miss) finds. It prints as
/// a sentence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Miss {
    /// There are no results at all.
    NothingStored,
    /// The file cannot be read, for this reason.
    Unreadable(String),
    /// The problem was tuned, but only on other hardware or software. These fields differ in the nearest result.
    OtherPlatform(Vec<Difference>),
    /// Only other problems were tuned, or this one under other limits. These fields differ in the nearest result.
    OtherProblem(Vec<Difference>),
    /// The stored winner cannot take this problem, for this reason, and no close runner-up can.
    WinnerDoesNotFit(String),
}

/// A field of a stored result that does not match. The names and the values are those of the file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// Such as `driver` or `n`.
    pub field: String,
    /// Its value in the stored result.
    pub stored: String,
    /// Its value here.
    pub wanted: String,
}

impl Miss {
    /// For records of which none matches both.
    pub(super) fn among(records: &[Record], key: &Key, platform: &Platform) -> Self {
        let compared = records.iter().map(|record| {
            (
                differences(&record.problem, key),
                differences(&record.platform, &platform.completed_by(&record.platform)),
            )
        });
        match compared.min_by_key(|(of_problem, of_platform)| (of_problem.len(), of_platform.len())) {
            None => Self::NothingStored,
            Some((of_problem, of_platform)) if of_problem.is_empty() => Self::OtherPlatform(of_platform),
            Some((of_problem, of_platform)) => Self::OtherProblem([of_problem, of_platform].concat()),
        }
    }
}

fn differences<T: Serialize>(stored: &T, wanted: &T) -> Vec<Difference> {
    let [Ok(Value::Object(stored)), Ok(wanted)] = [stored, wanted].map(serde_json::to_value) else {
        unreachable!("keys and platforms are plain structs")
    };
    let differing = stored.into_iter().filter(|(field, value)| *value != wanted[field]);
    differing
        .map(|(field, value)| Difference {
            stored: value.to_string(),
            wanted: wanted[&field].to_string(),
            field,
        })
        .collect()
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, differences) = match self {
            Self::NothingStored => return write!(f, "no results are stored"),
            Self::Unreadable(reason) => return write!(f, "the file of results cannot be used: {reason}"),
            Self::WinnerDoesNotFit(reason) => return write!(f, "the stored winner does not fit: {reason}"),
            Self::OtherPlatform(differences) => ("on another platform", differences),
            Self::OtherProblem(differences) => ("for another problem", differences),
        };
        write!(f, "the nearest result was tuned {what}")?;
        differences.iter().try_for_each(|Difference { field, stored, wanted }| {
            write!(f, "; its {field} is {stored}, not {wanted}")
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn record(edit: impl FnOnce(&mut Value)) -> Record {
        let mut file: Value = serde_json::from_str(include_str!("../../tests/data/tuning-v1.json")).unwrap();
        edit(&mut file["results"][0]);
        serde_json::from_value(file["results"][0].take()).unwrap()
    }

    #[test]
    fn a_miss_names_what_differs_in_the_nearest_result() {
        let Record { problem, platform, .. } = record(|result| result["problem"]["n"] = json!(7));
        let far =
            record(|result| (result["problem"]["n"], result["problem"]["batch"]) = (json!(9), json!(1)));
        let near = record(|result| result["problem"]["n"] = json!(8));
        let elsewhere =
            record(|result| (result["problem"]["n"], result["platform"]["gpu"]) = (json!(7), json!("T4")));
        let records = [far, near, elsewhere];
        let miss = |count| Miss::among(&records[..count], &problem, &platform);
        assert_eq!(miss(0), Miss::NothingStored);
        assert_eq!(
            miss(2).to_string(),
            "the nearest result was tuned for another problem; its n is 8, not 7"
        );
        let Miss::OtherPlatform(differences) = miss(3) else { panic!("{}", miss(3)) };
        assert_eq!(
            differences.iter().map(|each| (&*each.field, &*each.stored)).collect::<Vec<_>>(),
            [("gpu", "\"T4\"")]
        );
    }
}
