"""The server that the devices share, its people and its clock."""

import re
import shutil
import threading
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from phones import TODAY, Local, as_json
from playwright.sync_api import expect

from interictal.models.simulate import Scenario, entries_of, simulate
from interictal.schema.days import day_number
from interictal.server.accounts import lifecycle
from interictal.server.upkeep.restore import restore

from .device import BrowserDevice


class World:
    """A server, and the devices that are open."""

    def __init__(self, directory, browser, runtime):
        self.directory, self.browser, self.runtime = directory, browser, runtime
        self.server = Local(directory, push_allow_hosts="127.0.0.1")
        self.devices = []
        self.serving = threading.Lock()
        """Held for each request, so that no server is closed under one."""

    def install_runtime(self):
        shutil.copytree(self.runtime, self.directory, dirs_exist_ok=True)

    def set_clock(self, offset, time, timezone="UTC"):
        """Move every clock to a wall-clock time, `offset` days after TODAY."""
        moment = datetime.fromisoformat(f"{TODAY + timedelta(offset)} {time}")
        self.server.time = moment.replace(tzinfo=ZoneInfo(timezone)).timestamp()
        for device in self.devices:
            device.context.clock.set_fixed_time(self.server.time)

    def person(self, days=20, name=None, seed=1, scenario=None, **details):
        """The API client of someone whose simulated diary ends yesterday."""
        phone = self.server.phone(name, **details)
        if days:
            start = day_number(TODAY) - days
            (simulated,) = simulate(1, days, scenario or Scenario(adherence=1), seed=seed, start=start)
            phone.push(*as_json(entries_of(simulated.diary)))
        return phone

    def entries(self, phone):
        """By id, without their nulls, which a pull may give or leave out."""
        return {
            id_: {name: value for name, value in row.items() if value is not None}
            for id_, row in phone.rows().items()
        }

    def code(self, phone):
        return lifecycle.new_pairing(self.server.service, phone.person).code

    def device(self, phone=None, **options):
        device = BrowserDevice(self, **options)
        self.devices.append(device)
        if phone:
            device.page.goto(f"{device.url}/#pair={self.code(phone)}")
            expect(device.page.get_by_role("heading", name=re.compile("^(Today|Welcome)$"))).to_be_visible()
            device.rest()
        return device

    def restart(self, *phones, directory=None, backup=None, **settings):
        """Put another server at the same addresses."""
        with self.serving:
            time, self.directory = self.server.time, directory or self.directory
            self.server.close()
            if backup:
                restore(backup, self.directory)
            self.server = Local(self.directory, push_allow_hosts="127.0.0.1", **settings)
            self.server.time = time
        for phone in phones:
            phone.http, phone.cursor = self.server.http, None

    def restore(self, backup, *phones):
        self.restart(*phones, backup=backup)
