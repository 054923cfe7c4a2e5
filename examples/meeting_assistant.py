"""A meeting assistant that ticks off an agenda and gives a catch-up, over the WebSocket of `segue web`.

    python examples/meeting_assistant.py http://127.0.0.1:8765 "Roof repairs" "Opening hours" < meeting.txt

It sends each line of standard input as it is said. The agenda's items are optional.
"""

import asyncio
import sys

import aiohttp


async def speak(socket, agenda):
    await socket.send_json({"type": "start", "profile": "meeting", "agenda": agenda})
    while line := await asyncio.to_thread(sys.stdin.readline):
        await socket.send_json({"text": line})
    await socket.send_json({"type": "end"})


async def main(server, *agenda):
    done = set()
    async with aiohttp.ClientSession(server, raise_for_status=True) as http:
        async with http.ws_connect("/api/live?stream=meeting") as socket:
            speaking = asyncio.create_task(speak(socket, agenda))
            async for message in socket:
                event = message.json()
                if event["type"] == "error":
                    sys.exit(event["message"])
                if event["type"] != "segment":
                    continue
                item = event["agenda_item"]
                if event["status"] == "open":
                    print("Now:", event["title"], flush=True)
                elif item is not None and item not in done:
                    done.add(item)
                    print(f"[x] {agenda[item]}", flush=True)
                if event["last"]:
                    break
            await speaking
        for item in sorted(set(range(len(agenda))) - done):
            print(f"[ ] {agenda[item]}")
        # A late joiner can ask for this at any time: each chapter so far, and then the transcript.
        async with http.get("/api/streams/meeting/chapters?format=markdown") as catch_up:
            print(f"\n{await catch_up.text()}")


asyncio.run(main(*sys.argv[1:]))
