"""A FHIR R4 server in miniature: it validates transactions and applies conditional requests."""

import json
import re
from itertools import count
from urllib.parse import parse_qsl

from fhirclient.models.bundle import Bundle

_UUID_URN = re.compile(r"urn:uuid:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RESULT_STATUSES = {"final", "amended", "entered-in-error"}


def _elements(value):
    """Every name and value, at any depth."""
    for name, child in value.items():
        for item in child if isinstance(child, list) and child else [child]:
            yield name, item
            if isinstance(item, dict):
                yield from _elements(item)


def validated(file):
    """fhirclient checks names, types and cardinality. R4's further rules are named here."""
    bundle = json.loads(file)
    Bundle(bundle, strict=True)
    urls = [entry["fullUrl"] for entry in bundle["entry"]]
    assert len(set(urls)) == len(urls), "bdl-7"
    assert all(_UUID_URN.fullmatch(url) for url in urls)
    assert all("request" in entry for entry in bundle["entry"]), "bdl-3"
    for name, value in _elements(bundle):
        assert value not in (None, "", [], {}), f"ele-1: {name} is empty"
        if name == "reference":
            assert value in urls
        if name in ("identifier", "accessionIdentifier"):
            assert _UUID_URN.fullmatch(value["system"])
        if name == "valueQuantity":
            assert value["system"] == "http://unitsofmeasure.org", "qty-3"
        if name in ("issued", "timestamp", "effectiveDateTime", "collectedDateTime"):
            assert re.search(r":\d\d:\d\d[+-]\d\d:\d\d$", value), "a time needs its zone"
        if name == "resource" and value["resourceType"] in ("Observation", "DiagnosticReport"):
            assert value["status"] in _RESULT_STATUSES
    return bundle


class Receiver:
    """`held` maps a reference such as "Patient/1" to its resource."""

    def __init__(self):
        self.held = {}
        self.serial = count(1)

    def send(self, file):
        bundle = validated(file)
        assert bundle["type"] == "transaction", "any other bundle is only stored, as one document"
        places = {}
        writes = []
        for entry in bundle["entry"]:
            request = entry["request"]
            kind, _, query = request["url"].partition("?")
            assert kind == entry["resource"]["resourceType"]
            assert request["method"] in ("PUT", "POST")
            updates = request["method"] == "PUT"
            matches = self._search(kind, query if updates else request.get("ifNoneExist"))
            assert len(matches) <= 1, "412 Precondition Failed"
            place = matches[0] if matches else f"{kind}/{next(self.serial)}"
            assert place not in places.values(), "two entries name one resource"
            places[entry["fullUrl"]] = place
            if updates or not matches:
                writes.append((place, entry["resource"]))
        for place, resource in writes:
            text = json.dumps(resource)
            for url, target in places.items():
                text = text.replace(f'"reference": "{url}"', f'"reference": "{target}"')
            self.held[place] = json.loads(text)

    def _search(self, kind, query):
        if not query:
            return []
        ((parameter, token),) = parse_qsl(query)
        assert parameter == "identifier"
        system, value = token.split("|")
        return [
            place
            for place, resource in self.held.items()
            if resource["resourceType"] == kind
            and any((i["system"], i["value"]) == (system, value) for i in resource["identifier"])
        ]

    def all(self, kind):
        return [resource for resource in self.held.values() if resource["resourceType"] == kind]

    def standing(self, kind):
        return [one for one in self.all(kind) if one.get("status") != "entered-in-error"]

    def observations(self):
        """Those that stand, by LOINC code, or by name where they have none."""
        standing = self.standing("Observation")
        named = {code_of(one["code"]): one for one in standing}
        assert len(named) == len(standing)
        return named


def code_of(concept):
    return concept["coding"][0]["code"] if "coding" in concept else concept["text"]
