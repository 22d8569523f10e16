"""The screens of HR admins and org owners, under /console/admin."""

from fastapi import APIRouter

from api.console.navigation import Section

ROUTERS: list[APIRouter] = []
SECTIONS: list[Section] = []
