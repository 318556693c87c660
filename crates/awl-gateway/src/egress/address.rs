//! Which addresses may be dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Class {
    Public,
    /// Only for a host that is listed with its port.
    Private,
    /// Link-local, a cloud's metadata service, or no single machine.
    Forbidden,
}

/// The metadata services that lie outside the link-local range: Azure's, Alibaba's and Oracle's.
const METADATA_V4: [Ipv4Addr; 3] =
    [Ipv4Addr::new(168, 63, 129, 16), Ipv4Addr::new(100, 100, 100, 200), Ipv4Addr::new(192, 0, 0, 192)];

pub(super) fn classify(address: IpAddr) -> Class {
    match address.to_canonical() {
        IpAddr::V4(address) => classify_v4(address),
        IpAddr::V6(address) => classify_v6(address),
    }
}

fn classify_v4(address: Ipv4Addr) -> Class {
    match address.octets() {
        _ if METADATA_V4.contains(&address) => Class::Forbidden,
        [0, ..] | [169, 254, ..] | [224..=255, ..] => Class::Forbidden,
        [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] => Class::Private,
        _ if address.is_private() || address.is_loopback() || address.is_documentation() => Class::Private,
        _ => Class::Public,
    }
}

fn classify_v6(address: Ipv6Addr) -> Class {
    let embedded = |high: u16, low: u16| classify_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        _ if address.is_loopback() => Class::Private,
        // NAT64 and 6to4 lead to the IPv4 address that they hold.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        [0x64, 0xff9b, 1, .., high, low] => embedded(high, low).max(Class::Private),
        // The metadata services of AWS and Google Cloud.
        [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => Class::Forbidden,
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] | [0x2001, 0xdb8, ..] => Class::Private,
        // Teredo, which hides an IPv4 address.
        [0x2001, 0, ..] => Class::Forbidden,
        [0x2000..=0x3fff, ..] => Class::Public,
        _ => Class::Forbidden,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classifies_every_range_and_disguise() {
        for (class, addresses) in [
            (Class::Public, "8.8.8.8 172.32.0.1 100.128.0.1 169.253.0.1 2606:4700::1 64:ff9b::808:808 ::ffff:8.8.8.8"),
            (
                Class::Private,
                "127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1",
            ),
            (Class::Private, "::1 fd12::1 fec0::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:c0a8:101:: 64:ff9b:1::808:808"),
            (Class::Forbidden, "169.254.169.254 169.254.0.1 168.63.129.16 100.100.100.200 0.0.0.0 0.1.2.3 224.0.0.1"),
            (Class::Forbidden, "255.255.255.255 :: fe80::1 ff02::1 fd00:ec2::254 fd20:ce::254 ::127.0.0.1 2001::1"),
            (Class::Forbidden, "::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: 64:ff9b:1::a9fe:a9fe"),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(classify(address.parse().unwrap()), class, "{address}");
            }
        }
    }
}
