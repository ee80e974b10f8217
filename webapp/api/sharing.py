from typing import Any
from uuid import UUID

from ninja import Router, Status

from frontend.access import Disclosure
from webapp.accounts.models import SignedInRequest
from webapp.api.schemas import LinkIn, LinkOut, MemberOut, RoleIn
from webapp.sharing import services
from webapp.studies import members

router = Router()


@router.post("/runs/{uuid:run_id}/links", response={201: LinkOut})
def create_link(request: SignedInRequest, run_id: UUID, link: LinkIn) -> Any:
    """A link that opens this result without an account. By default its subjects are anonymous."""
    disclosure = Disclosure(link.names, link.covariates, link.shapes, link.downloads)
    options = link.days, link.view, link.children
    return Status(201, services.create_link(request.user, run_id, disclosure, *options))


@router.get("/studies/{uuid:study_id}/links", response=list[LinkOut])
def list_links(request: SignedInRequest, study_id: UUID) -> Any:
    return services.links_of(request.user, study_id)


@router.delete("/links/{uuid:link_id}", response={204: None})
def revoke_link(request: SignedInRequest, link_id: UUID) -> Any:
    services.revoke_link(request.user, link_id)
    return Status(204, None)


@router.get("/studies/{uuid:study_id}/members", response=list[MemberOut])
def list_members(request: SignedInRequest, study_id: UUID) -> Any:
    return members.members_of(request.user, study_id)


@router.put("/studies/{uuid:study_id}/members/{str:username}", response={204: None})
def set_role(request: SignedInRequest, study_id: UUID, username: str, member: RoleIn) -> Any:
    members.set_role(request.user, study_id, username, member.role)
    return Status(204, None)


@router.delete("/studies/{uuid:study_id}/members/{str:username}", response={204: None})
def remove_member(request: SignedInRequest, study_id: UUID, username: str) -> Any:
    members.set_role(request.user, study_id, username, None)
    return Status(204, None)
