"""Import `plain_schema` from `hornbeam.data.schema`."""

from hornbeam.data.schema import plain_schema as plain_schema
