//! Folding text for a search.

use org_mcp::search::fold::*;

#[test]
fn folds() {
    for (text, folded) in [
        ("Café, CAFE\u{301}!\n\n Straße—ŁÓDŹ", " cafe cafe strasse lodz "),
        ("ΟΔΌΣ οδός ＡＢ１ ﬁn", " οδοσ οδοσ ab1 fin "),
        ("関東、京都 x東\n京y", " 関 東  京 都 x 東 京 y "),
        ("がか\u{3099}ｶﾞ", " が が ガ "),
        ("서울\u{1100}\u{1161}\u{11a8}", " 서 울 각 "),
        ("", " "),
        (
            "Sixteen BYTES in-a row; and more@[`{ /09: of them",
            " sixteen bytes in a row and more 09 of them ",
        ),
    ] {
        assert_eq!(String::from_utf8(Folded::of(text).0).unwrap(), folded);
    }
}
