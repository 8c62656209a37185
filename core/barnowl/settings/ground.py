"""The [ground] table."""

from pydantic import Field

from barnowl.mavlink.address import MavlinkAddress
from barnowl.settings.broker import BrokerSettings
from barnowl.settings.cot import CotSettings
from barnowl.settings.section import Section, UserPath


class GroundSettings(Section):
    """The operator's map."""

    port: int | None = Field(None, ge=0, le=65535)
    """The map's port on this machine. Unset, it is 8080, or a free one if that is taken."""
    listen: str | None = Field(None, min_length=1)
    """The address at which other devices open the map, by HTTPS; "0.0.0.0" is every network. All then log in."""
    network_port: int = Field(8443, ge=0, le=65535)
    """The port of `listen`."""
    basemaps: tuple[UserPath, ...] = ()
    """Raster MBTiles, PMTiles, GeoTIFFs or elevation models. Later ones are drawn on top."""
    online_tiles: str | None = Field(None, pattern=r"^https?://[A-Za-z0-9.:-]+/\S*\{[xyz]\}\S*$")
    """A tile address with {z}, {x} and {y}, drawn below the files. Its server learns where the search is."""
    online_attribution: str = ""
    """The credit that the online tiles' terms ask for."""
    upload: MavlinkAddress | None = None
    """The autopilot to which the map may upload a plan, such as "/dev/ttyACM0". It is opened only for that."""
    broker: BrokerSettings = BrokerSettings()
    cot: CotSettings = CotSettings()
