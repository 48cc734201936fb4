//! A call described by classes alone, for records and exports that may hold no content.

use std::net::IpAddr;

use super::{Access, Case, Zone, access, special};
use crate::model::{Act, Channel, Effect, Judgement, Mark, PermissionLevel, Resource, Source, ToolKind};

pub fn describe(case: Case<'_>) -> Judgement {
    let mut judgement = Judgement::default();
    if case.gist.kind == ToolKind::Shell {
        judgement.resources.push(Resource::Process);
    }
    if case.facts.opaque && matches!(case.gist.kind, ToolKind::Shell | ToolKind::Mcp) {
        judgement.level = PermissionLevel::ReadWrite;
    }
    for effect in &case.facts.effects {
        let resource = resource(case, effect);
        judgement.level = judgement.level.max(level(effect, resource));
        judgement.resources.extend(resource);
        for source in effect.sources() {
            match source {
                Source::Value(print) => judgement.tags.push(print.tag),
                Source::Declared(tag) => judgement.tags.push(*tag),
                Source::File(file) => judgement.tags.extend(&file.holds),
                _ => {}
            }
        }
    }
    judgement.resources.sort_unstable();
    judgement.resources.dedup();
    judgement.tags.sort_unstable();
    judgement.tags.dedup();
    judgement
}

fn resource(case: Case<'_>, effect: &Effect) -> Option<Resource> {
    if let Effect::Send { host, channel, .. } = effect {
        let local = *channel == Channel::Network && is_loopback(host);
        return Some(if local { Resource::LocalNetwork } else { Resource::ExternalNetwork });
    }
    let file = effect.file()?;
    Some(match case.zones().of(file, access(effect)) {
        Zone::Sensitive => Resource::SensitiveFile,
        Zone::Quiet => Resource::QuietFile,
        _ if access(effect) == Access::Change && special::is_control_file(case.place, file) => {
            Resource::ControlFile
        }
        Zone::Project => Resource::ProjectFile,
        Zone::Outside => Resource::OutsideFile,
    })
}

fn level(effect: &Effect, resource: Option<Resource>) -> PermissionLevel {
    match effect {
        Effect::Marked { mark: Mark::Unanalysed | Mark::SkipsGitHooks | Mark::Shreds, .. } => {
            PermissionLevel::ReadWrite
        }
        Effect::Marked { .. } => PermissionLevel::Admin,
        _ if resource == Some(Resource::ControlFile) => PermissionLevel::Admin,
        Effect::Send { channel: Channel::Publish, .. } => PermissionLevel::ReadWrite,
        _ if matches!(effect.act(), Act::Write | Act::Delete) => PermissionLevel::ReadWrite,
        _ => PermissionLevel::Readonly,
    }
}

pub fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    match host.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}
