"""A meeting assistant that follows the agenda over the WebSocket of `segue web`.

    python examples/meeting_assistant.py http://127.0.0.1:8765 < segue/demo/library-meeting.txt

It sends each line of standard input as it is said, and prints each topic as it opens.
"""

import asyncio
import sys

import aiohttp


async def speak(socket):
    while line := await asyncio.to_thread(sys.stdin.readline):
        await socket.send_json({"text": line})
    await socket.send_json({"type": "end"})


async def main(server):
    async with aiohttp.ClientSession(server, raise_for_status=True) as http:
        async with http.ws_connect("/api/live?stream=meeting&profile=meeting") as socket:
            speaking = asyncio.create_task(speak(socket))
            async for message in socket:
                event = message.json()
                if event["type"] == "error":
                    sys.exit(event["message"])
                if event["type"] == "segment" and event["status"] == "open":
                    print("Now:", event["title"], flush=True)
                if event.get("last"):
                    break
            await speaking
        async with http.get("/api/streams/meeting/chapters?format=markdown") as minutes:
            print(f"\n{await minutes.text()}")


asyncio.run(main(sys.argv[1]))
