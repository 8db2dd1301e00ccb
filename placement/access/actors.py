"""Who is asking, and what they may see and do. Every permission check ends here."""

from dataclasses import dataclass

from django.conf import settings
from django.db.models import Q

from placement.access.errors import Denied
from placement.access.grants import Grant, Role, loaded
from placement.access.models import Token, User

__all__ = ["SYSTEM", "Actor", "Denied", "Role", "of_token", "of_user", "resolve"]


@dataclass(frozen=True)
class Actor:
    name: str
    grants: tuple[Grant, ...]
    reference: str
    """Can be stored, and given to `resolve` later for what the actor may do by then."""
    kube_user: str = ""
    kube_groups: tuple[str, ...] = ()

    def can(self, role: Role, cluster: str | None, namespace: str | None = None) -> bool:
        """Without a namespace this needs a cluster-wide grant; without a cluster, no limits."""
        return any(
            grant.role.includes(role) and grant.covers(cluster, namespace) for grant in self.grants
        )

    def require(self, role: Role, cluster: str | None, namespace: str | None = None) -> None:
        if self.can(role, cluster, namespace):
            return
        if cluster is None:
            where = "without limits"
        elif namespace:
            where = f"in namespace {namespace} of cluster {cluster}"
        else:
            where = f"on the whole of cluster {cluster}"
        # Not the grants that the actor does have: this is recorded, for the namespace's readers.
        raise Denied(f"This needs the {role} role {where}, which {self.name} does not have.")

    def can_read(self, cluster: str, namespace: str | None = None) -> bool:
        return self.can(Role.VIEWER, cluster, namespace)

    def sees(self, cluster: str) -> bool:
        """Whether any part of the cluster is readable. Its nodes then are."""
        return any(grant.reaches(cluster) for grant in self.grants)

    def require_sight(self, cluster: str) -> None:
        if not self.sees(cluster):
            raise Denied(f"This needs a role on cluster {cluster}, and {self.name} has none.")

    def namespaces(self, cluster: str, role: Role = Role.VIEWER) -> frozenset[str] | None:
        """The namespaces in which the actor has the role, or None for all of them."""
        if self.can(role, cluster):
            return None
        return frozenset(
            namespace
            for grant in self.grants
            if grant.role.includes(role) and grant.reaches(cluster)
            for namespace in grant.namespaces
        )

    def readable(self, cluster: str = "cluster", namespace: str = "namespace") -> Q:
        """`can_read` as a filter on rows, given the names of their two columns.

        A row without a namespace needs a cluster-wide grant, and one without a cluster is about
        Podyard itself, which only those who manage it may read.
        """
        if self.manages:
            return Q()
        rows = Q()
        for grant in self.grants:
            part = ~Q(**{cluster: ""})
            if grant.clusters:
                part = Q(**{f"{cluster}__in": grant.clusters})
            if grant.namespaces:
                part &= Q(**{f"{namespace}__in": grant.namespaces})
            rows |= part
        return rows or Q(pk__in=[])  # an empty Q would match everything

    @property
    def manages(self) -> bool:
        """Users and tokens need an admin without limits: a limited one could lift their own."""
        return self.can(Role.ADMIN, None)


# The colon keeps these apart from users, whose names cannot have one.
SYSTEM = Actor("system:podyard", (Grant(Role.ADMIN),), "system")


def of_user(user: User) -> Actor:
    # A local name gets a prefix, so that an admin cannot borrow a cluster user's rights by
    # making an account of the same name.
    prefix = settings.PODYARD_OIDC_USER_PREFIX if user.issuer else "podyard:user:"
    groups = (settings.PODYARD_OIDC_GROUP_PREFIX + group for group in user.groups)
    return Actor(
        user.name,
        loaded(user.grants),
        user.reference,
        kube_user=prefix + user.name,
        # Kubernetes reserves these, and system:masters passes every review.
        kube_groups=tuple(group for group in groups if not group.startswith("system:")),
    )


def of_token(token: Token) -> Actor:
    if token.state != "active":
        raise Denied(f"The token {token.name} is {token.state}.", "revoked")
    name = f"token:{token.name}"
    return Actor(name, loaded(token.grants), f"token:{token.pk}", kube_user=f"podyard:{name}")


def resolve(reference: str) -> Actor:
    """The actor as they are now. Raises Denied if they have been revoked or removed."""
    match reference.split(":"):
        case ["system"]:
            return SYSTEM
        case ["token", key] if token := Token.objects.filter(pk=key).first():
            return of_token(token)
        case ["user", key, _] if user := User.objects.filter(pk=key).first():
            if not user.is_active or user.reference != reference:
                raise Denied(f"The access of {user.name} was revoked.", "revoked")
            return of_user(user)
    raise Denied("The account that asked for this no longer exists.", "revoked")
