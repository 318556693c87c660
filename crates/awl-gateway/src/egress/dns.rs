//! The stub resolver's wire format (RFC 1035). No query goes any further than this.

use std::net::Ipv4Addr;

use awl_policy::network::Host;

const HEADER: usize = 12;
const MAX_LABEL: u8 = 63;
const MAX_NAME: usize = 255;
const TYPE_A_CLASS_IN: [u8; 4] = [0, 1, 0, 1];
const NO_ERROR: u8 = 0;
const NO_SUCH_NAME: u8 = 3;

/// Answers a query with the address that `lookup` gives for its name. Anything but one plain question gets no answer.
pub(super) fn answer(query: &[u8], lookup: impl FnOnce(&Host) -> Option<Ipv4Addr>) -> Option<Vec<u8>> {
    let ([id_high, id_low, flags, _, 0, 1, ..], mut rest) = query.split_first_chunk::<HEADER>()? else { return None };
    if flags & 0xF8 != 0 {
        return None;
    }
    let mut labels = Vec::new();
    while let (&length @ 1..=MAX_LABEL, after) = rest.split_first()? {
        let (label, after) = after.split_at_checked(length.into())?;
        labels.push(label);
        rest = after;
    }
    let name_length = query.len() - HEADER - rest.len() + 1;
    let [0, kind @ ..] = *rest.first_chunk::<5>().filter(|_| name_length <= MAX_NAME)? else { return None };

    let name = String::from_utf8(labels.join(&b'.')).ok();
    let address = name.and_then(|name| name.parse().ok()).and_then(|host| lookup(&host));
    // For a name that exists, every other kind of record is merely absent, so that clients go on to use the address.
    let record = address.filter(|_| kind == TYPE_A_CLASS_IN);
    let status = if address.is_some() { NO_ERROR } else { NO_SUCH_NAME };

    let mut reply =
        vec![*id_high, *id_low, 0x84 | flags & 1, 0x80 | status, 0, 1, 0, record.is_some().into(), 0, 0, 0, 0];
    reply.extend(&query[HEADER..HEADER + name_length + kind.len()]);
    if let Some(address) = record {
        let (name_in_question, one_minute, length) = ([0xC0, HEADER as u8], [0, 0, 0, 60], [0, 4]);
        reply.extend([&name_in_question[..], &TYPE_A_CLASS_IN, &one_minute, &length, &address.octets()].concat());
    }
    Some(reply)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn query(name: &[u8], kind: u8) -> Vec<u8> {
        [b"\xAB\xCD\x01\x00\0\x01\0\0\0\0\0\0", name, &[0, 0, kind, 0, 1]].concat()
    }

    fn lookup(host: &Host) -> Option<Ipv4Addr> {
        (host.to_string() == "a.test").then_some(Ipv4Addr::new(127, 0, 0, 2))
    }

    #[test]
    fn answers_known_names_and_denies_others() {
        assert_eq!(
            answer(&query(b"\x01A\x04test", 1), lookup).unwrap(),
            b"\xAB\xCD\x85\x80\0\x01\0\x01\0\0\0\0\x01A\x04test\0\0\x01\0\x01\xC0\x0C\0\x01\0\x01\0\0\0\x3C\0\x04\x7F\0\0\x02"
        );
        assert_eq!(answer(&query(b"\x01a\x04test", 28), lookup).unwrap()[3..8], [0x80, 0, 1, 0, 0]);
        assert_eq!(answer(&query(b"\x01b\x04test", 1), lookup).unwrap()[3..8], [0x83, 0, 1, 0, 0]);
    }

    #[test]
    fn ignores_pointers_overlong_names_and_answers() {
        assert_eq!(answer(&query(b"\xC0\x0C", 1), lookup), None);
        assert_eq!(answer(&query(&b"\x01a".repeat(128), 1), lookup), None);
        assert_eq!(answer(&answer(&query(b"\x01a\x04test", 1), lookup).unwrap(), lookup), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_query_gets_a_bounded_answer_or_none(edits: Vec<(u8, u8)>, length in 0..40_usize) {
            let mut query = query(b"\x01a\x04test", 1);
            query.resize(length.max(1), 0);
            for (index, byte) in edits.into_iter().take(3) {
                let index = usize::from(index) % query.len();
                query[index] = byte;
            }
            prop_assert!(answer(&query, lookup).is_none_or(|reply| reply.len() <= query.len() + 16));
        }
    }
}
