//! Files as NumPy users save them, and as accidents leave them.

use std::fs;

use zip::CompressionMethod::{Deflated, Stored};

use crate::array::{Array, header_text, preamble};
use crate::folder::{Folder, SOLVE, members};
use crate::systems::{Form, Systems};

#[test]
fn every_type_in_either_byte_order_gives_the_same_answer() {
    for code in ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16"] {
        for order in ["<", ">"] {
            let form = Form { shape: &[5, 9], complex: code.starts_with('c'), ..Form::default() };
            let x = form.build().typed([&format!("{order}{code}")[..]; 4]).assert_solved("");
            assert_eq!(&x.dtype[1..], if code.starts_with(['u', 'i']) { "f8" } else { code });
        }
    }
}

#[test]
fn mixed_types_promote_as_in_numpy() {
    for (dtypes, result) in [
        (["|i1", "|u1", "<f2", "|i1"], "f2"),
        (["<f2", "<f2", "<f2", "<i2"], "f4"),
        (["<u2", "<f4", "<i2", "<f2"], "f4"),
        (["<f4", "<i4", "<f4", "<f4"], "f8"),
        (["<f4", "<f4", "<f4", "<u8"], "f8"),
        (["<c8", "<f2", "<i2", "<f4"], "c8"),
        (["<f8", "<f4", "<f4", "<c8"], "c16"),
        (["<c8", "<i4", "<f4", "<c8"], "c16"),
    ] {
        assert_eq!(&Systems::plain().typed(dtypes).assert_solved("").dtype[1..], result, "{dtypes:?}");
    }
}

#[test]
fn wide_integers_keep_their_sign_and_size_in_long_arrays() {
    for (dtype, first) in [("<i8", -4e12), (">i8", -4e12), ("<u8", 2f64.powi(63)), (">u4", 4e9)] {
        let b = Array::from_fn(&[70_001], |index| first + 2048.0 * index[0] as f64).typed(dtype);
        let [zero, one] = [0.0, 1.0].map(|value| Array::new(&[], &[value]).typed("|b1"));
        let folder = Folder::with_systems(&[zero.clone(), one, zero, b.clone()]);
        folder.exits(0, SOLVE);
        folder.load("x.npy").assert_close(&b, 0.0);
    }
}

#[test]
fn versions_compression_and_extra_arrays_change_nothing() {
    let mut systems = Systems::plain();
    systems.arrays.iter_mut().zip([1, 2, 3, 2]).for_each(|(array, version)| array.version = version);
    let mut members = members(&systems.arrays);
    members.push(("note", preamble(1, &header_text("|O", false, &[1]))));
    let elements = members[0].1.split_off(preamble(1, &header_text("<f8", false, &[5, 9])).len());
    let python_2 = "{'descr': '<f8', 'fortran_order': False, 'shape': (5L, 9L), }";
    members[0].1 = [preamble(1, python_2), elements].concat();
    for method in [Stored, Deflated] {
        let folder = Folder::with_members(&members, method);
        folder.exits(0, SOLVE);
        folder.load("x.npy").assert_close(&systems.x, 1e-13);
    }
}

#[test]
fn a_bad_array_is_named_with_its_fault() {
    let headed = |dtype, shape: &[usize]| preamble(1, &header_text(dtype, false, shape));
    let nested = format!("{{'descr': {}{}}}", "[(".repeat(5000), ")]".repeat(5000));
    let structured = "{'descr': [('re', '<f8')], 'fortran_order': False, 'shape': (9,), }";
    let shaped =
        |shape| preamble(1, &format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}, }}"));
    for (bytes, fault) in [
        (headed("f8", &[9]), "type string 'f8' cannot be read"),
        (headed("float64", &[9]), "type string 'float64' cannot be read"),
        (shaped("((5,), (9,))"), "shape ((5,), (9,)) cannot be read"),
        (shaped("(np.int64(5), np.int64(9))"), "shape (np.int64(5), np.int64(9)) cannot be read"),
        (shaped("(-1, 9)"), "shape (-1, 9) cannot be read"),
        (shaped("(9.0,)"), "shape (9.0,) cannot be read"),
        (shaped("(9)"), "shape (9) cannot be read"),
        ([headed("<f8", &[9]), vec![0; 80]].concat(), "72 bytes, and 80 follow"),
        (headed("|O", &[9]), "object array"),
        (headed("<U4", &[9]), "not a number"),
        (headed("<M8[ns]", &[9]), "not a number"),
        (headed("<f16", &[9]), "extended precision"),
        (preamble(1, structured), "structured"),
        (preamble(1, &nested), "structured"),
        (headed("<f8", &[5, 9]), "360 bytes, and 0 follow"),
        (headed("<f8", &[1 << 20, 1 << 20]), "cut short"),
        (headed("<f8", &[1 << 32, 1 << 32]), "no memory can hold"),
        (headed("<f8", &[0, 1 << 40, 1 << 40]), "no memory can hold"),
        (headed("<f8", &[9])[..30].to_vec(), "cut short"),
        (preamble(1, "{'descr': '<f8'"), "damaged"),
        (preamble(4, "{}"), "version is 4.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "4294967295 bytes long"),
        (b"1,2,3\n".to_vec(), "not in NumPy's .npy format"),
    ] {
        let mut members = members(&Systems::plain().arrays);
        members[1].1 = bytes;
        Folder::with_members(&members, Deflated).refuses(SOLVE, &["in.npz: array `d`", fault]);
    }
}

#[test]
fn a_missing_array_is_named_beside_those_present() {
    let mut members = members(&Systems::plain().arrays);
    members[2].0 = "upper";
    Folder::with_members(&members, Stored).refuses(SOLVE, &["in.npz", "no array `du`", "`upper`"]);
}

#[test]
fn a_job_beyond_memory_is_refused_from_its_headers() {
    let mut members = members(&[0.0; 4].map(|value| Array::new(&[], &[value])));
    members[3].1 = preamble(1, &header_text("<f8", false, &[1 << 50, 0]));
    Folder::with_members(&members, Stored).refuses(SOLVE, &["in.npz", "1.00 PiB of memory"]);
}

#[test]
fn what_is_no_whole_archive_is_refused() {
    let folder = Folder::with_systems(&Systems::plain().arrays);
    let whole = fs::read(folder.path("in.npz")).unwrap();
    for bytes in [&[], &whole[..300], &whole[..whole.len() - 30], &Systems::plain().x.to_bytes()] {
        fs::write(folder.path("in.npz"), bytes).unwrap();
        folder.refuses(SOLVE, &["in.npz", "cut short, or is not a .npz archive"]);
    }
    folder.refuses("solve absent.npz -o x.npy", &["absent.npz"]);
    folder.refuses("solve . -o x.npy", &["not a regular file"]);
}

#[test]
fn a_flipped_bit_in_the_data_is_noticed() {
    let members = members(&Systems::plain().arrays);
    let folder = Folder::with_members(&members, Stored);
    let (mut bytes, b) = (fs::read(folder.path("in.npz")).unwrap(), &members[3].1);
    let start = bytes.windows(b.len()).position(|window| window == b).unwrap();
    bytes[start + b.len() - 8] ^= 1;
    fs::write(folder.path("in.npz"), bytes).unwrap();
    folder.refuses(SOLVE, &["in.npz: array `b`", "damaged"]);
}
