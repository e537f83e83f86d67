//! Rewrites the three things in CUDA source that no macro can turn into C++. Every line keeps its number.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub fn translate(source: &str) -> String {
    static ASSEMBLY: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"\basm(?:\s+volatile)?\s*\(\s*"([\w.:]+)([^";]*);"([^;]*)\);"#));
    static DYNAMIC_SHARED: LazyLock<Regex> =
        LazyLock::new(|| regex(r"extern __shared__ (?:__align__\(\w+\) )?([\w ]+) (\w+)\[\];"));
    static KERNEL: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"extern "C" __global__ void\s+(?:__launch_bounds__\(([^{;]*?)\)\s+)?(\w+)\(([^(){;]*)\)\s*\{"#,
        )
    });
    let source = ASSEMBLY.replace_all(source, instruction_call);
    let source = DYNAMIC_SHARED.replace_all(&source, "$1* $2 = ($1*)emulator_dynamic_shared();");
    KERNEL.replace_all(&source, kernel_with_entry).into_owned()
}

/// A call of the function in include/instructions.h that is named after the opcode.
fn instruction_call(statement: &Captures) -> String {
    static BINDING: LazyLock<Regex> = LazyLock::new(|| regex(r#""[=+]?\w"\s*\(((?:[^()]|\([^()]*\))*)\)"#));
    let bindings: Vec<_> =
        BINDING.captures_iter(&statement[3]).map(|binding| binding[1].to_owned()).collect();
    let operands: Vec<_> = statement[2]
        .split([',', ' ', '[', ']'])
        .filter(|operand| !operand.is_empty())
        .map(|operand| {
            let binding =
                operand.strip_prefix('%').and_then(|number| bindings.get(number.parse::<usize>().ok()?));
            binding.map_or(operand, String::as_str)
        })
        .collect();
    let name = statement[1].replace("::", "_").replace('.', "_");
    format!("ptx::{name}({});{}", operands.join(", "), "\n".repeat(statement[0].matches('\n').count()))
}

/// Puts the kernel's `Entry` ahead of it.
fn kernel_with_entry(head: &Captures) -> String {
    let (bounds, name, parameters) = (head.get(1).map_or("", |bounds| bounds.as_str()), &head[2], &head[3]);
    let entry = format!(
        r#"extern "C" void {name}({parameters});
        extern "C" [[gnu::visibility("default")]] const emulator::Entry entry_of_{name} =
        emulator::Caller<{name}>::entry({bounds});"#
    );
    entry.replace('\n', " ") + &head[0]
}
