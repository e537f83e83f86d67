//! The generated files are committed, so that building the C library needs no cbindgen. To bring them up to date, run
//! these tests with `UPDATE_EXPECT=1`.

#![cfg(test)]

use expect_test::expect_file;

const HEADER: &str = include_str!(concat!(env!("OUT_DIR"), "/tribatch.h"));

#[test]
fn the_header_is_current() {
    expect_file!["../../include/tribatch.h"].assert_eq(HEADER);
}

#[test]
fn the_fortran_constants_are_current() {
    let mut text = String::from("! Generated from tribatch.h, which explains each.\n");
    for (name, value) in HEADER.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' ')) {
        text += &format!("integer(c_int), parameter, public :: {name} = {value}\n");
    }
    expect_file!["../../fortran/tribatch_constants.inc"].assert_eq(&text);
}
