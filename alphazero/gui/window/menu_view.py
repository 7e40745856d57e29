"""The menus, which put every action within reach of the mouse."""

from collections.abc import Callable
from functools import partial

from pygame import Rect

from alphazero.gui.keys import MENUS
from alphazero.gui.session import Session
from alphazero.gui.window import theme
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.sidebar import action_state
from alphazero.gui.window.view import View

_WIDTH, _ROW = 310, 25


def draw_menus(canvas: Canvas, bar: Rect, session: Session, view: View, act: Callable[[str], None]) -> None:
    """Draw the bar, and over all else the menu that is open. That follows the pointer along the bar."""

    def choose(name: str) -> None:
        view.menu = ""
        act(name)

    places = dict(zip(MENUS, canvas.columns(bar, *[1] * len(MENUS), gap=0), strict=True))
    if view.menu:
        view.menu = next((menu for menu in MENUS if places[menu].collidepoint(canvas.pointer or (-1, -1))), view.menu)
        canvas.zone("close the menu", canvas.surface.get_rect(), partial(setattr, view, "menu", ""))
    for menu, place in places.items():
        over = canvas.zone(menu, place, partial(setattr, view, "menu", "" if menu == view.menu else menu))
        if over or menu == view.menu:
            canvas.box(place, theme.CONTROL)
        canvas.text(f"{menu} ▾", place, 12.5, theme.TEXT if over else theme.MUTED, "centre")
    if not view.menu:
        return
    actions = MENUS[view.menu]
    rect = Rect(places[view.menu].bottomleft, (canvas.px(_WIDTH), len(actions) * canvas.px(_ROW) + 2 * canvas.px(6)))
    rect.right = min(rect.right, bar.right)
    canvas.box(rect.inflate(canvas.px(6), canvas.px(6)).move(0, canvas.px(3)), (*theme.BLACK, 150), 10)
    canvas.box(rect, theme.CONTROL, 8)
    canvas.box(rect, theme.HOVER, 8, 1)
    rect = canvas.inset(rect, 6, 6)
    for name, action in actions.items():
        row, state = canvas.cut(rect, _ROW, 0), action_state(session, view, name)
        if canvas.zone(f"menu: {name}", row, partial(choose, name)):
            canvas.box(row, theme.DEEP_BLUE, 4)
        ink = {"on": theme.BLUE, "off": theme.FAINT, "": theme.TEXT}[state]
        canvas.text(action.help + (" ✓" if state == "on" else ""), canvas.inset(row, 8), 12.5, ink)
        canvas.text(action.keys[0].title(), canvas.inset(row, 8), 11.5, theme.MUTED, "right")
