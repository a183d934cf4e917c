-- Who an OIDC provider says the user is; empty for any other user.
ALTER TABLE account ADD COLUMN oidc_identity TEXT COLLATE "C" NOT NULL DEFAULT '';
CREATE UNIQUE INDEX account_by_identity ON account (oidc_identity) WHERE oidc_identity <> '';
